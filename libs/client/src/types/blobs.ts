import type * as api from '../api.generated';
import type { SessionOptions } from './events';

export type { BlobInfo } from '../api.generated';

/** A string is stored as UTF-8. A stream, such as Node's `createReadStream`, is never held whole. */
export type BlobSource =
  string | Uint8Array | ArrayBuffer | Blob | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array>;

export interface UploadOptions extends SessionOptions {
  /** Default: a `Blob`'s own type, or else application/octet-stream. */
  content_type?: string;
}

export interface DownloadOptions extends SessionOptions {
  /** The first byte. Default: 0. */
  offset?: number;
  /** At most this many bytes. Default: all. */
  length?: number;
}

/** `bytes` is the size of the whole blob, whatever range was asked for. */
export interface Download extends api.BlobInfo {
  /** Read it to its end, or cancel it. It goes on by itself after a lost connection, and fails rather than end early. */
  body: ReadableStream<Uint8Array>;
}

/** One part of a blob in a principal's export. The parts of a blob come in order. */
export type ExportedBlob = { ref: string; blob: string; offset: number } & (
  { lost?: undefined; bytes: number; content_type: string; /** In base64. */ data: string } | { lost: true }
);
