import { assemble, type Piece } from './pieces';
import type { Problem } from './problem';

/** JSON text in pieces, for an answer that holds events' bytes. */
export class RawJson {
  constructor(readonly parts: readonly (Piece | string)[]) {}
}

/** Bytes that go to the gateway as they are, outside any envelope. */
export class Verbatim {
  constructor(readonly bytes: Buffer) {}
}

export class Failure {
  constructor(readonly problem: Problem) {}
}

// The members come in a fixed order, so that the gateway can cut an answer out without parsing it.
const OK_START = Buffer.from('{"isDisposed":true,"response":{"ok":true,"data":');
const okEnd = (id: unknown) => `},"id":${JSON.stringify(id)}}`;

export const GATEWAY_REQUEST_ID = 'gateway';
const GATEWAY_OK_END = okEnd(GATEWAY_REQUEST_ID).length;

/** NestJS's reply envelope around `{ ok, data }` or `{ ok, error }`. */
export function encodeReply(id: unknown, result: unknown): Buffer {
  if (result instanceof Verbatim) return result.bytes;
  if (result instanceof Failure) {
    return Buffer.from(JSON.stringify({ isDisposed: true, response: { ok: false, error: result.problem }, id }));
  }
  const parts = result instanceof RawJson ? result.parts : [JSON.stringify(result ?? null)];
  return assemble([OK_START, ...parts, okEnd(id)]);
}

/** For the gateway: the bytes of `data`, or of a `Verbatim` reply, or the problem. */
export function decodeReply(bytes: Buffer): Buffer | Problem {
  if (bytes[0] !== OK_START[0]) return bytes;
  if (OK_START.equals(bytes.subarray(0, OK_START.length))) return bytes.subarray(OK_START.length, -GATEWAY_OK_END);
  return (JSON.parse(bytes.toString()) as { response: { error: Problem } }).response.error;
}
