import { type Body, bodyOf, fromBase64, partsOf, sizeOf, streamOf, toBase64 } from './bytes';
import type { Caller, Fields } from './caller';
import { badResponse, invalidRequest, tooLarge, unavailable } from './errors';
import { decodeObject } from './event-codec';
import { limits } from './limits';
import type { BlobPiece } from './transport/transport';
import type { BlobInfo, BlobSource, Download, DownloadOptions, UploadOptions } from './types/blobs';

type BlobQuery = DownloadOptions & Pick<Fields, 'getToken'> & { ref: string; id: string };

/** Moves blobs: over HTTP as one request's body, and over NATS with a request for each part. */
export class Blobs {
  constructor(private readonly caller: Caller) {}

  async upload(ref: string, source: BlobSource, options: UploadOptions): Promise<BlobInfo> {
    const body = bodyOf(source);
    if ((sizeOf(body) ?? 0) > limits.blobBytes)
      throw tooLarge(`A blob may have ${limits.blobBytes} bytes.`, limits.blobBytes);
    const content_type = options.content_type ?? (('stream' in body && body.type) || undefined);
    const fields = { ...options, ref, content_type };
    const info = decodeObject(
      await (this.caller.canStream ? this.caller.upload(fields, body) : this.uploadParts(fields, body)),
    );
    if (typeof info.id !== 'string') throw badResponse('The answer does not acknowledge the blob');
    return info as unknown as BlobInfo;
  }

  /** Resolves once the first bytes are there, so that a refusal is thrown here. */
  async download(query: BlobQuery): Promise<Download> {
    const pieces = this.pieces(query);
    let next: IteratorResult<BlobPiece, void> | undefined = await pieces.next();
    const { bytes, content_type } = next.value as BlobPiece;
    const body = streamOf({
      async next() {
        const { done, value } = next ?? (await pieces.next());
        next = undefined;
        return done ? { done, value } : { value: value.data };
      },
      return: async () => (await pieces.return()) as IteratorReturnResult<void>,
    });
    return { id: query.id, bytes, content_type, body };
  }

  async read(query: BlobQuery): Promise<Uint8Array> {
    const { offset = 0, length = Infinity } = query;
    let all: Uint8Array | undefined;
    let filled = 0;
    for await (const { bytes, data } of this.pieces(query)) {
      (all ??= new Uint8Array(Math.min(length, bytes - offset))).set(data, filled);
      filled += data.length;
    }
    return all ?? new Uint8Array();
  }

  private async uploadParts({ content_type, ...session }: Fields, body: Body): Promise<string> {
    const part: { upload?: string; index: number } = { index: 0 };
    let data = '';
    try {
      for await (const { data: bytes, last } of partsOf(body, limits.blobPartBytes)) {
        data = toBase64(bytes);
        if (last) break;
        part.upload = (await this.caller.json('blob.part', { ...session, ...part, data })).upload;
        part.index += 1;
      }
      return await this.caller.text('blob.upload', { ...session, ...part, data, content_type });
    } catch (error) {
      // The server drops it anyway, but later.
      if (part.upload)
        this.caller
          .tryOnce('blob.abort', { ...session, signal: undefined, upload: part.upload })
          .catch(() => undefined);
      throw error;
    }
  }

  /** At least one. After a failure it goes on where it was, which is also how it learns why a download was cut off. */
  private async *pieces({ offset = 0, length, ...blob }: BlobQuery): AsyncGenerator<BlobPiece, void> {
    if (
      !Number.isSafeInteger(offset) ||
      offset < 0 ||
      !(length === undefined || (Number.isSafeInteger(length) && length > 0))
    )
      throw invalidRequest('offset must be a whole number from 0, and length one from 1');
    const end = offset + (length ?? Infinity);
    for (let attempt = 1; ; attempt++) {
      try {
        const fields = { ...blob, offset, length: length && end - offset };
        for await (const piece of this.caller.canStream ? this.caller.download(fields) : this.readParts(fields)) {
          if (piece.data.length > 0) attempt = 1;
          offset += piece.data.length;
          yield piece;
          if (offset >= Math.min(end, piece.bytes)) return;
        }
        throw unavailable('The download ended early');
      } catch (error) {
        await this.caller.beforeRetry('blob.read', attempt, error, blob.signal);
      }
    }
  }

  private async *readParts({
    offset,
    length,
    ...blob
  }: Fields & { offset: number; length?: number }): AsyncGenerator<BlobPiece> {
    for (let got = 0; ;) {
      const answer = decodeObject(
        await this.caller.tryOnce('blob.read', { ...blob, offset: offset + got, length: length && length - got }),
      );
      if (typeof answer.data !== 'string') throw badResponse('The answer is not part of a blob');
      const piece = { ...(answer as unknown as BlobInfo), data: fromBase64(answer.data) };
      got += piece.data.length;
      yield piece;
    }
  }
}
