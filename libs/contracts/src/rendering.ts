import { cursorsOf, type ResetReason, sessionIdOf } from '#domain';
import type { Commit, EventSpan } from '#log';
import { timeOf } from './views';

export interface RenderedEvent {
  readonly seq: number;
  readonly generation: number;
  readonly cursor: string;
  /** Its JSON as one character for each byte, so that stored bytes are cut and joined but never decoded. */
  readonly latin1: string;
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
  const stored = commit.bytes.toString('latin1');
  return (seq: number, { start, end }: EventSpan): RenderedEvent => {
    const cursor = cursorOf(seq);
    return {
      seq,
      generation,
      cursor,
      latin1: `{"seq":${seq},"cursor":"${cursor}${shared}${stored.slice(start + 1, end)}`,
    };
  };
}

/** The items of a JSON array, without its brackets. */
export function joinEvents(events: readonly RenderedEvent[]): Buffer {
  let joined = '';
  for (const { latin1 } of events) joined += joined ? `,${latin1}` : latin1;
  return Buffer.from(joined, 'latin1');
}

/**
 * SSE needs a `data:` field for each line, which can make an event too large for a NATS message. So until `unfolded`
 * has seen the frame, a carriage return stands for each line break. JSON has those only as white space.
 */
export function foldedFrame({ cursor, latin1 }: RenderedEvent): Buffer {
  return Buffer.from(`id: ${cursor}\ndata: ${latin1.replace(/\r?\n/g, '\r')}\n\n`, 'latin1');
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
