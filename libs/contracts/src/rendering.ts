import { cursorsOf, type ResetReason, sessionIdOf } from '#domain';
import type { Commit, EventSpan } from '#log';
import { assemble, type Piece } from './pieces';
import { timeOf } from './views';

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

/** An event's JSON: the members that the server adds, and then the stored bytes, which are never decoded. */
export class RenderedEvent implements Piece {
  readonly length: number;

  constructor(
    readonly seq: number,
    readonly cursor: string,
    private readonly commit: Commit,
    private readonly span: EventSpan,
    private readonly opening: string,
  ) {
    this.length = opening.length + span.end - span.start - 1;
  }

  get generation(): number {
    return this.commit.progress.generation;
  }

  copy(target: Buffer, at: number): number {
    const { start, end } = this.span;
    this.commit.bytes.copy(target, at + target.write(this.opening, at, 'latin1'), start + 1, end);
    return this.length;
  }
}

/** Does once what all the events of a commit share. */
export function rendererOf(sessionHash: string, life: string, commit: Commit) {
  const { generation, atMs, mark } = commit.progress;
  const cursorOf = cursorsOf(sessionHash, life, mark);
  const shared = `","generation":${generation},"at":"${timeOf(atMs)}",`;
  return (seq: number, span: EventSpan) => {
    const cursor = cursorOf(seq);
    return new RenderedEvent(seq, cursor, commit, span, `{"seq":${seq},"cursor":"${cursor}${shared}`);
  };
}

/**
 * SSE needs a `data:` field for each line, which can make an event too large for a NATS message. So until `unfolded`
 * has seen the frame, a carriage return stands for each line break. JSON has those only as white space.
 */
export function foldedFrame(event: RenderedEvent): Buffer {
  const json = assemble([event]);
  const folded = json.includes(0x0a) ? Buffer.from(json.toString('latin1').replace(/\r?\n/g, '\r'), 'latin1') : json;
  return assemble([`id: ${event.cursor}\ndata: `, folded, '\n\n']);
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
