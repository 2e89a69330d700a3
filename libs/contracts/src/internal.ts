import type { Chain } from '#log';
import type { PageHead } from './views';

/** What only the gateway asks of the services. Callers' accounts cannot reach these subjects. */
export const internal = {
  /** All the appends of one tick. */
  appendBatch: 'sessionlog.internal.append',
  /** One page of a live stream's backlog. It takes the fields of `events.read`, and needs the same access. */
  follow: 'sessionlog.internal.follow',
} as const;

/** What a service says on its `readySubject`. One that is ready may have problems too. */
export interface Readiness {
  readonly ready: boolean;
  readonly problems: readonly string[];
}

/** An append as HTTP delivered it. Only ingest looks into its body. */
export interface BatchedAppend {
  readonly token: string;
  readonly requestId: string;
  readonly ref: string;
  readonly principal?: unknown;
  readonly key?: unknown;
  readonly bodyBytes: number;
}

/** Sent as soon as it is known, so that a slow append holds up no other of its batch. */
export type BatchedAnswer = readonly [index: number, status: number, body: string];

export interface FollowPosition {
  /** The first generation of the stream, once its first page has settled that. */
  readonly fromGeneration?: number;
  /** The generation that the reader knows of, once it has caught up. Later ones are announced. */
  readonly announced?: number;
}

export interface FollowRequest extends FollowPosition {
  readonly token: string;
  readonly requestId: string;
  readonly fields: Record<string, unknown>;
}

/** Comes with the page's folded frames. */
export interface FollowAnswer extends FollowPosition {
  readonly page: PageHead & { readonly next_cursor: string | null; readonly has_more: boolean };
  /** What the next commit will build on. */
  readonly chain: Chain;
}

const HEADER_AT = 4;

/** A JSON header and the bytes that it describes. The first byte is 0, so it is never taken for JSON. */
export function pack(header: unknown, payload: readonly Buffer[]): Buffer {
  const json = Buffer.from(JSON.stringify(header));
  const length = Buffer.allocUnsafe(HEADER_AT);
  length.writeUInt32BE(json.length);
  return Buffer.concat([length, json, ...payload]);
}

export function unpack<Header>(bytes: Buffer): { header: Header; payload: Buffer } {
  const end = HEADER_AT + bytes.readUInt32BE(0);
  return { header: JSON.parse(bytes.toString('utf8', HEADER_AT, end)) as Header, payload: bytes.subarray(end) };
}
