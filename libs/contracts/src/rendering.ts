import { Cursors, type ResetReason, sessionIdOf } from '#domain';
import type { Commit, EventSpan } from '#log';
import { eventTime } from './event-time';
import { assemble, type Piece } from './pieces';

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

const SEQ_MEMBER = '{"seq":';

/** What all the events of a commit have in common. */
interface Shared {
  readonly commit: Commit;
  readonly cursors: Cursors;
  /** The members between `seq` and the stored ones, with room for a cursor's tail at `tailAt`. */
  readonly members: Buffer;
  readonly tailAt: number;
}

/** An event's JSON: the members that the server adds, and then the stored bytes, which are never decoded. */
export class RenderedEvent implements Piece {
  readonly length: number;
  private readonly digits: string;

  constructor(
    readonly seq: number,
    private readonly span: EventSpan,
    private readonly shared: Shared,
  ) {
    this.digits = String(seq);
    this.length = SEQ_MEMBER.length + this.digits.length + shared.members.length + span.end - span.start - 1;
  }

  get cursor(): string {
    return this.shared.cursors.at(this.seq);
  }

  get generation(): number {
    return this.shared.commit.progress.generation;
  }

  copy(target: Buffer, start: number): number {
    const { commit, cursors, members, tailAt } = this.shared;
    const at = putAscii(target, putAscii(target, start, SEQ_MEMBER), this.digits);
    target.set(members, at);
    cursors.putTail(target, at + tailAt, this.seq);
    commit.bytes.copy(target, at + members.length, this.span.start + 1, this.span.end);
    return this.length;
  }
}

export function rendererOf(sessionHash: string, life: string, commit: Commit) {
  const { generation, atMs, mark } = commit.progress;
  const cursors = new Cursors(sessionHash, life, mark);
  const before = `,"cursor":"${cursors.head}`;
  const after = `","generation":${generation},"at":"${eventTime(atMs)}",`;
  const members = Buffer.from(before + ' '.repeat(Cursors.TAIL_CHARS) + after, 'latin1');
  const shared = { commit, cursors, members, tailAt: before.length };
  return (seq: number, span: EventSpan) => new RenderedEvent(seq, span, shared);
}

/** For a few characters, this is several times as fast as `Buffer.write`. Returns where they end. */
function putAscii(target: Buffer, at: number, text: string): number {
  for (let index = 0; index < text.length; index++) target[at + index] = text.charCodeAt(index);
  return at + text.length;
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
