import { Readable } from 'node:stream';
import { Controller, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { RecordPage } from '#wire';
import { watchReader } from '../http/deadlines';
import type { HttpCall } from '../http/http-call';
import { CallOf, Route } from '../http/route';
import { Services } from '../services';

type Page = ReturnType<typeof RecordPage.unpack>;

@Controller()
export class ExportController {
  constructor(private readonly services: Services) {}

  /**
   * Each page is fetched when the reader is ready for it. If the first fails, that is the answer. If a later one does,
   * the response is cut off, so that half an export cannot pass for a whole one.
   */
  @Route('admin.principal.export')
  async exportPrincipal(@CallOf() call: HttpCall, @Res() reply: FastifyReply): Promise<void> {
    const lines = this.lines(await this.page(call, call.fields.after), call, reply);
    void reply.header('content-type', 'application/x-ndjson').send(Readable.from(lines, { objectMode: false }));
  }

  private async *lines(page: Page, call: HttpCall, reply: FastifyReply): AsyncGenerator<Buffer> {
    for (const allowNextPage = watchReader(reply.raw, reply.request.exchange); ; allowNextPage()) {
      // JSON has line breaks only as white space. Latin-1 maps each byte to one character and back.
      const text = page.records.map((record) => `${record.toString('latin1').replace(/[\r\n]/g, ' ')}\n`).join('');
      if (text) yield Buffer.from(text, 'latin1');
      if (page.nextCursor === null || reply.request.method === 'HEAD') return;
      page = await this.page(call, page.nextCursor);
    }
  }

  private async page(call: HttpCall, after: unknown): Promise<Page> {
    return RecordPage.unpack(await this.services.ask({ ...call, fields: { ...call.fields, after } }));
  }
}
