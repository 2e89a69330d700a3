import type { EventFilter } from '#contracts';
import type { Commit } from '#log';
import { assemble, matches, rendererOf } from '#wire';
import { eventFrame } from './frames';

/** A commit as it was republished. Its frames are made once, for all the session's readers. */
export class LiveCommit {
  private frames: Buffer[] | undefined;
  private joined: Buffer | undefined;

  constructor(
    private readonly sessionHash: string,
    readonly position: number,
    readonly commit: Commit,
  ) {}

  framesFor(incarnation: string, filter: EventFilter | null): Buffer {
    if (!filter && this.joined) return this.joined;
    const { commit } = this;
    const spans = commit.eventSpans();
    if (!this.frames) {
      const render = rendererOf(this.sessionHash, incarnation, commit);
      this.frames = spans
        .map((span, index) => render(commit.firstSeq + index, span))
        .map((event) => eventFrame(event.cursor, assemble([event])));
    }
    if (!filter) return (this.joined = Buffer.concat(this.frames));
    const wanted = spans.map((span) => matches(filter, commit, span));
    return Buffer.concat(this.frames.filter((_, index) => wanted[index]));
  }
}
