import { type Problem, ProblemAnswer } from '#contracts';
import { pack, unpack } from './internal';
import { assemble, commaSeparated, type Piece } from './pieces';

/** JSON text in pieces, for an answer that holds events' bytes. */
export class RawJson {
  constructor(readonly parts: readonly (Piece | string)[]) {}
}

/** An object with the members of `head`, then a list of stored JSON texts, then the members of `tail`. */
export function jsonWithList(head: object, name: string, items: readonly Piece[], tail: object): RawJson {
  const [before, after] = [JSON.stringify(head).slice(0, -1), JSON.stringify(tail).slice(1)];
  return new RawJson([`${before}${before === '{' ? '' : ','}"${name}":[`, commaSeparated(items), `],${after}`]);
}

/** Bytes that go to the gateway as they are, outside any envelope. */
export class Verbatim {
  constructor(readonly bytes: Buffer) {}
}

/** A page of an export. The gateway gets it packed, with its records' lengths, and so need not look for their ends. */
export class RecordPage {
  constructor(
    private readonly records: readonly Piece[],
    private readonly nextCursor: string | null,
  ) {}

  static unpack(bytes: Buffer): { records: Buffer[]; nextCursor: string | null } {
    const { header, payload } = unpack<{ lengths: number[]; nextCursor: string | null }>(bytes);
    let at = 0;
    return {
      records: header.lengths.map((length) => payload.subarray(at, (at += length))),
      nextCursor: header.nextCursor,
    };
  }

  packed(): Verbatim {
    const { records, nextCursor } = this;
    return new Verbatim(pack({ lengths: records.map(({ length }) => length), nextCursor }, records));
  }

  json(): RawJson {
    const { records, nextCursor } = this;
    return jsonWithList({}, 'records', records, { next_cursor: nextCursor, has_more: nextCursor !== null });
  }
}

export class Failure {
  constructor(readonly problem: Problem) {}
}

// The members come in a fixed order, so that the gateway can cut an answer out without parsing it. Parsed and
// written again, a page would take 76% more CPU, and lose its events' exact bytes.
const OK_START = Buffer.from('{"isDisposed":true,"response":{"ok":true,"data":');
const okEnd = (id: unknown) => `},"id":${JSON.stringify(id)}}`;

export const GATEWAY_REQUEST_ID = 'sessionlog:gateway';
const GATEWAY_OK_END = okEnd(GATEWAY_REQUEST_ID).length;

/** NestJS's reply envelope around `{ ok, data }` or `{ ok, error }`. */
export function encodeReply(id: unknown, result: unknown): Buffer {
  if (result instanceof RecordPage) return encodeReply(id, id === GATEWAY_REQUEST_ID ? result.packed() : result.json());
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

/** `decodeReply` that throws the problem. */
export function answerIn(bytes: Buffer): Buffer {
  const answer = decodeReply(bytes);
  if (Buffer.isBuffer(answer)) return answer;
  throw new ProblemAnswer(answer);
}
