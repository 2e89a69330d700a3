import type { OutgoingHttpHeaders } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { Controller, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { type AnswerOf, validateRequest } from '#contracts';
import { limits } from '#domain';
import { unpack } from '#wire';
import { GatewayShares } from '../gateway-shares';
import { bodyParts, partBytesOf } from '../http/body-parts';
import { watchReader } from '../http/deadlines';
import { type ByteRange, downloadHeaders, rangeOf } from '../http/download';
import type { HttpCall } from '../http/http-call';
import { CallOf, Route } from '../http/route';
import { Services } from '../services';

/** Moves blobs a part at a time, so that it holds no more than one of each. */
@Controller()
export class BlobsController {
  constructor(
    private readonly services: Services,
    private readonly shares: GatewayShares,
  ) {}

  @Route('blob.upload')
  async upload(@CallOf() call: HttpCall, @Res() reply: FastifyReply): Promise<void> {
    const { raw, exchange, headers } = reply.request;
    const content_type = headers['content-type'] || undefined;
    // Only the last part has the type, and a bad one should not cost the caller all the others.
    validateRequest('blob.upload', { ...call.fields, content_type, data: Buffer.alloc(0) });
    exchange.hold(await this.shares.transfers.take(call.shareKey, partBytesOf(raw)));

    const part: { upload?: string; index: number } = { index: 0 };
    const finish = exchange.prolong();
    try {
      for await (const { data, last } of bodyParts(raw)) {
        const operation = last ? 'blob.upload' : 'blob.part';
        const fields = { ...call.fields, ...part, ...(last && { content_type }) };
        const answer = await this.services.transfer({ ...call, operation, fields }, part.index++, data);
        if (last) void reply.send(answer);
        else part.upload = (JSON.parse(answer.toString()) as AnswerOf<'blob.part'>).upload;
      }
    } catch (error) {
      const abort = { ...call, operation: 'blob.abort', fields: { ...call.fields, upload: part.upload } } as const;
      // If this fails too, the sweep finds the upload.
      if (part.upload) this.services.ask(abort).catch(() => undefined);
      throw error;
    } finally {
      finish();
    }
  }

  /** If a part fails after the first, the response is cut off, and so falls short of its `Content-Length`. */
  @Route('blob.read')
  async download(@CallOf() call: HttpCall, @Res() reply: FastifyReply): Promise<void> {
    const { exchange, headers, method } = reply.request;
    const { header: blob } = await this.read(call, 0, { start: 0, end: 0 });
    const range = rangeOf(headers, blob);
    const wanted = method === 'HEAD' ? { start: 0, end: 0 } : (range ?? { start: 0, end: blob.bytes });
    exchange.hold(await this.shares.transfers.take(call.shareKey, Math.min(blob.bytes, limits.blobPartBytes)));
    const parts = this.parts(call, wanted);
    const first = await parts.next();

    const sent = { ...(reply.getHeaders() as OutgoingHttpHeaders), ...downloadHeaders(headers, blob, range) };
    reply.hijack().raw.writeHead(range ? 206 : 200, sent);
    const allowNextPart = watchReader(reply.raw, exchange);
    async function* body() {
      for (let next = first; !next.done; next = await parts.next()) {
        allowNextPart();
        yield next.value;
      }
    }
    await pipeline(body, reply.raw).catch(() => reply.raw.destroy());
  }

  private async *parts(call: HttpCall, { start, end }: ByteRange): AsyncGenerator<Buffer, void> {
    for (let piece = 1; start < end; piece++) {
      const { payload } = await this.read(call, piece, { start, end });
      start += payload.length;
      yield payload;
    }
  }

  private async read(call: HttpCall, piece: number, { start, end }: ByteRange) {
    const fields = { ...call.fields, offset: start, length: end - start };
    return unpack<AnswerOf<'blob.upload'>>(
      await this.services.transfer({ ...call, operation: 'blob.read', fields }, piece),
    );
  }
}
