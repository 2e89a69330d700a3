import { stringify, withMember } from '../event-codec';
import type { BlobInfo } from '../types/blobs';
import type { Operation } from './operations';

/** A field that is a list of JSON texts, so that what they hold is never parsed and written again. */
export interface RawList {
  name: 'events' | 'chunks';
  items: readonly string[];
}

export interface Request {
  operation: Operation;
  fields: Record<string, unknown>;
  list?: RawList;
  token: string;
  signal: AbortSignal;
}

/** A frame of a live stream, with its JSON not yet parsed. */
export interface FrameText {
  name: string;
  data: string;
}

/** Some of a blob's bytes, with what is known of the whole. */
export type BlobPiece = Omit<BlobInfo, 'id'> & { data: Uint8Array };

/** Each method fails with a `SessionlogError`, or with the reason of the request's signal. */
export interface Transport {
  /** The text of the answer's body. The request's signal aborts after `timeoutMs`. */
  call(request: Request, timeoutMs: number): Promise<string>;
  /** One live stream of `events.read`, as it arrives. A heartbeat is an empty list. */
  follow(request: Request): AsyncIterable<FrameText[]>;
  /** The answer's body, as it arrives. A transport without it is paged instead. */
  stream?(request: Request, accept: string): AsyncIterable<string>;
  /** `call` for `blob.upload`, with the bytes as its body. A transport without these two moves blobs in parts. */
  upload?(request: Request, body: Uint8Array | Blob | ReadableStream<Uint8Array>): Promise<string>;
  /** The bytes that `blob.read` asks for, all of them, as they arrive. The first piece may be empty. */
  download?(request: Request): AsyncIterable<BlobPiece>;
}

export function encodeFields(fields: object, list: RawList | undefined): string {
  const text = stringify(fields, 'The request');
  return list ? withMember(text, list.name, `[${list.items.join(',')}]`) : text;
}
