import { Readable } from 'node:stream';
import type { FastifyReply } from 'fastify';
import { parseKeepingRaw } from '#contracts';
import { limits } from '#domain';
import { watchReader } from './http/deadlines';
import type { HttpCall } from './http/http-call';
import type { Services } from './services';

const BOUNDS = { depth: limits.dataDepth + 1, items: Infinity };

/**
 * An export's pages as NDJSON, each fetched when the reader is ready for it. If the first fails, that is the answer.
 * If a later one does, the response is cut off, so that half an export cannot pass for a whole one.
 */
export async function exportLines(services: Services, call: HttpCall, reply: FastifyReply): Promise<Readable> {
  async function fetch(after: unknown) {
    const page = await services.ask({ ...call, fields: { ...call.fields, after } });
    return parseKeepingRaw(page, ['records', '*'], BOUNDS) as { records: Buffer[]; next_cursor: string | null };
  }

  async function* lines(page: Awaited<ReturnType<typeof fetch>>) {
    for (const allowNextPage = watchReader(reply.raw, reply.request.exchange); ; allowNextPage()) {
      // JSON has line breaks only as white space. Latin-1 maps each byte to one character and back.
      const text = page.records.map((record) => `${record.toString('latin1').replace(/[\r\n]/g, ' ')}\n`).join('');
      if (text) yield Buffer.from(text, 'latin1');
      if (page.next_cursor === null || reply.request.method === 'HEAD') return;
      page = await fetch(page.next_cursor);
    }
  }
  return Readable.from(lines(await fetch(call.fields.after)), { objectMode: false });
}
