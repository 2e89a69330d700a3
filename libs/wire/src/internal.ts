import { assemble, type Piece } from './pieces';

/** What only the gateway and live streams ask of the services. Callers' accounts cannot reach these subjects. */
export const internal = {
  /** All the appends of one tick, and the same for drafts. */
  writeBatch: { 'events.append': 'sessionlog.internal.append', 'draft.write': 'sessionlog.internal.draft' },
  /** One page of a live stream's backlog. It takes the fields of `events.read`, and needs the same access. */
  follow: 'sessionlog.internal.follow',
  /** The pieces of an upload or a download, whose bytes travel as they are. */
  transfer: (operation: `blob.${string}`) => `sessionlog.internal.${operation}`,
} as const;

/** Longer than any service waits for a dependency, so that the caller hears which one failed. */
export const SERVICE_TIMEOUT_MS = 15_000;

/** What a service says on its `readySubject`. One that is ready may have problems too. */
export interface Readiness {
  readonly ready: boolean;
  readonly problems: readonly string[];
}

const HEADER_AT = 4;

/** A JSON header and the bytes that it describes. The first byte is 0, so it is never taken for JSON. */
export function pack(header: unknown, payload: readonly Piece[]): Buffer {
  const json = Buffer.from(JSON.stringify(header));
  const length = Buffer.allocUnsafe(HEADER_AT);
  length.writeUInt32BE(json.length);
  return assemble([length, json, ...payload]);
}

export function unpack<Header>(bytes: Buffer): { header: Header; payload: Buffer } {
  const end = HEADER_AT + bytes.readUInt32BE(0);
  return { header: JSON.parse(bytes.toString('utf8', HEADER_AT, end)) as Header, payload: bytes.subarray(end) };
}
