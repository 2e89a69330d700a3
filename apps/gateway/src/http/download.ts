import type { IncomingHttpHeaders } from 'node:http';
import type { AnswerOf } from '#contracts';
import { pastTheEnd } from '#domain';

type Blob = AnswerOf<'blob.upload'>;

/** `end` is the byte after the last. */
export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

const ONE_RANGE = /^bytes=(\d*)-(\d*)$/i;
/** What a browser says that it is fetching, when it is going to run the answer whatever the other headers say. */
const TO_BE_RUN = /script|work|style|xslt/;

/** Null for all of the blob. As HTTP allows, that is also the answer to several ranges, and to a malformed one. */
export function rangeOf({ range, 'if-range': ifRange }: IncomingHttpHeaders, { id, bytes }: Blob): ByteRange | null {
  const [, first, last] = ONE_RANGE.exec(range ?? '') ?? [];
  if ((!first && !last) || (ifRange ?? `"${id}"`) !== `"${id}"`) return null;
  const start = first ? Number(first) : Math.max(0, bytes - Number(last));
  const end = first && last ? Math.min(Number(last) + 1, bytes) : bytes;
  if (start < end) return { start, end };
  throw pastTheEnd(bytes);
}

/** A blob is a stranger's bytes on the gateway's origin, so no browser may show it as a page, or run it. */
export function downloadHeaders(request: IncomingHttpHeaders, blob: Blob, range: ByteRange | null) {
  return {
    'content-type': TO_BE_RUN.test(String(request['sec-fetch-dest'])) ? 'application/octet-stream' : blob.content_type,
    'content-length': range ? range.end - range.start : blob.bytes,
    ...(range && { 'content-range': `bytes ${range.start}-${range.end - 1}/${blob.bytes}` }),
    'content-disposition': 'attachment',
    'content-security-policy': "default-src 'none'; sandbox",
    'x-content-type-options': 'nosniff',
    // A proxy that compresses drops Content-Length.
    'x-blob-bytes': blob.bytes,
    'accept-ranges': 'bytes',
    etag: `"${blob.id}"`,
  };
}
