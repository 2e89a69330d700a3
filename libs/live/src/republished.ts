import type { EventFilter } from '#contracts';
import { Commit, type DraftAddress, type DraftPart } from '#log';
import { assemble, matches, rendererOf } from '#wire';
import { draftFrame, type FrameFormat } from './frames';

// What NATS republishes as it stores it. The frames of each are made once, for all the session's readers.

export class LiveCommit {
  private readonly made = new Map<FrameFormat, { each: Buffer[]; joined?: Buffer }>();

  constructor(
    private readonly sessionHash: string,
    readonly position: number,
    readonly commit: Commit,
  ) {}

  get bytes(): number {
    return this.commit.bytes.length;
  }

  frames(format: FrameFormat, incarnation: string, filter: EventFilter | null): Buffer {
    const { commit } = this;
    let made = this.made.get(format);
    if (!made) {
      const render = rendererOf(this.sessionHash, incarnation, commit);
      const events = commit.eventSpans().map((span, index) => render(commit.firstSeq + index, span));
      this.made.set(format, (made = { each: events.map((event) => format.event(event.cursor, assemble([event]))) }));
    }
    if (!filter) return (made.joined ??= Buffer.concat(made.each));
    const wanted = commit.eventSpans().map((span) => matches(filter, commit, span));
    return Buffer.concat(made.each.filter((_, index) => wanted[index]));
  }
}

export class LiveChunks {
  readonly bytes: number;
  private readonly made = new Map<FrameFormat, Buffer>();

  constructor(
    readonly draft: DraftAddress,
    readonly part: DraftPart,
  ) {
    this.bytes = part.chunks.reduce((sum, { length }) => sum + length, 0);
  }

  frame(format: FrameFormat, fromIndex: number): Buffer {
    const { firstIndex, chunks } = this.part;
    const make = () => draftFrame(format, this.draft.epoch, fromIndex, chunks.slice(fromIndex - firstIndex));
    if (fromIndex > firstIndex) return make();
    const frame = this.made.get(format) ?? make();
    this.made.set(format, frame);
    return frame;
  }
}

const MOST_BACKLOG_BYTES = 1024 * 1024;
/** What an item keeps alive besides its bytes. */
const ITEM_BYTES = 256;

/** What was republished while a reader was not live. */
export class Backlog {
  /** Null if some of it is missing. */
  items: (LiveCommit | LiveChunks)[] | null = [];
  private bytes = 0;

  add(item: LiveCommit | LiveChunks | null): void {
    this.bytes += ITEM_BYTES + (item?.bytes ?? Infinity);
    if (item && this.bytes <= MOST_BACKLOG_BYTES) this.items?.push(item);
    else this.items = null;
  }
}
