import { isDeepStrictEqual } from 'node:util';
import type { SessionView } from '#contracts';
import type { Attributes, Session } from '#domain';
import { type FrameFormat, namedFrame } from './frames';

/** What each member of the view is made from. The lease and the generation have frames of their own. */
const SOURCES = {
  title: ({ title }) => title,
  labels: ({ labels }) => labels,
  reset: ({ reset }) => reset,
  hold: ({ hold }) => hold,
  erasure: ({ erasure }) => erasure,
  redaction: ({ redaction }) => redaction,
  availability: ({ removed }) => removed.throughSeq,
} satisfies { [Member in keyof SessionView]?: (attributes: Attributes) => unknown };

/** Makes one reader's `changed` frames. They have names and no values, since a read token may not see the view. */
export class ViewChanges {
  private told: Attributes | undefined;

  constructor(
    private readonly format: FrameFormat,
    session: Session | null,
  ) {
    this.told = session?.attributes;
  }

  since({ attributes }: Session): Buffer | null {
    const { told } = this;
    if (attributes === told) return null;
    this.told = attributes;
    const members = Object.entries(SOURCES)
      .filter(([, source]) => !told || !isDeepStrictEqual(source(told), source(attributes)))
      .map(([member]) => member);
    return members.length > 0 ? namedFrame(this.format, 'changed', { members }) : null;
  }
}
