import { cursorsOf, type ResetReason, sessionIdOf } from '#domain';
import type { Commit, EventSpan } from '#log';
import { timeOf } from './views';

/** A stored event and what goes before it in an answer. Its own bytes are copied, never parsed. */
export interface RenderedEvent {
  readonly seq: number;
  readonly generation: number;
  readonly cursor: string;
  /** `{"seq":…,"cursor":…,"generation":…,"at":…,` in ASCII. */
  readonly head: string;
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
}

export interface EventFilter {
  readonly types?: readonly string[];
  readonly ids?: readonly string[];
}

export function filterOf(request: { type?: string | string[]; id?: string | string[] }): EventFilter | null {
  const { type, id } = request;
  if (type === undefined && id === undefined) return null;
  return { types: type === undefined ? undefined : [type].flat(), ids: id === undefined ? undefined : [id].flat() };
}

export function matches({ types, ids }: EventFilter, commit: Commit, span: EventSpan): boolean {
  const { type, id } = commit.label(span);
  return (types?.includes(type) ?? true) && (!ids || (id !== undefined && ids.includes(id)));
}

/** Does once what all the events of a commit share. */
export function rendererOf(sessionHash: string, life: string, commit: Commit) {
  const { generation, atMs, mark } = commit.progress;
  const cursorOf = cursorsOf(sessionHash, life, mark);
  const shared = `","generation":${generation},"at":"${timeOf(atMs)}",`;
  return (seq: number, { start, end }: EventSpan): RenderedEvent => {
    const cursor = cursorOf(seq);
    const head = `{"seq":${seq},"cursor":"${cursor}${shared}`;
    return { seq, generation, cursor, head, bytes: commit.bytes, start: start + 1, end };
  };
}

export function sizeOf({ head, start, end }: RenderedEvent): number {
  return head.length + end - start;
}

/** The items of a JSON array, without its brackets. */
export function joinEvents(events: readonly RenderedEvent[]): Buffer {
  const joined = Buffer.allocUnsafe(events.reduce((size, event) => size + sizeOf(event) + 1, 0));
  let at = 0;
  for (const { head, bytes, start, end } of events) {
    at += joined.write(head, at, 'latin1');
    at += bytes.copy(joined, at, start, end);
    joined[at++] = 0x2c;
  }
  return joined.subarray(0, Math.max(0, at - 1));
}

/**
 * SSE needs a `data:` field for each line, which can make an event too large for a NATS message. So until `unfolded`
 * has seen the frame, a carriage return stands for each line break. JSON has those only as white space.
 */
export function foldedFrame({ cursor, head, bytes, start, end }: RenderedEvent): Buffer {
  // Latin-1 maps each byte to one character and back.
  const lines = bytes.toString('latin1', start, end).replace(/\r?\n/g, '\r');
  return Buffer.from(`id: ${cursor}\ndata: ${head}${lines}\n\n`, 'latin1');
}

export function unfolded(frames: Buffer): Buffer {
  if (!frames.includes(0x0d)) return frames;
  return Buffer.from(frames.toString('latin1').replaceAll('\r', '\ndata: '), 'latin1');
}

export function namedFrame(name: 'caught_up' | 'rolled' | 'lease' | 'problem', data: object): Buffer {
  return Buffer.from(`event: ${name}\ndata: ${JSON.stringify(data)}\n\n`);
}

/** `reason` is why the generation before ended. */
export function rolledFrame(life: string, generation: number, reason: ResetReason | null): Buffer {
  return namedFrame('rolled', { session_id: sessionIdOf(life, generation), generation, reason });
}
