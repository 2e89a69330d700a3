import { type EventFilter, timeOf } from '#contracts';
import { Cursors } from '#domain';
import type { Commit, EventSpan } from '#log';
import type { Piece } from './pieces';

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
    return this.shared.commit.counters.generation;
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

export function rendererOf(sessionHash: string, incarnation: string, commit: Commit) {
  const { generation, atMs, nonce } = commit.counters;
  const cursors = new Cursors(sessionHash, incarnation, nonce);
  const before = `,"cursor":"${cursors.head}`;
  const after = `","generation":${generation},"at":"${timeOf(atMs)}",`;
  const members = Buffer.from(before + ' '.repeat(Cursors.TAIL_CHARS) + after, 'latin1');
  const shared = { commit, cursors, members, tailAt: before.length };
  return (seq: number, span: EventSpan) => new RenderedEvent(seq, span, shared);
}

/** With `Buffer.write`, a page takes 2% more CPU. Returns where the text ends. */
function putAscii(target: Buffer, at: number, text: string): number {
  for (let index = 0; index < text.length; index++) target[at + index] = text.charCodeAt(index);
  return at + text.length;
}
