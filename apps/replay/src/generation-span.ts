import type { ReadGrant } from '#auth';
import {
  denied,
  type EventRange,
  findShareLink,
  frozenAt,
  Refused,
  type RetentionWindow,
  type Session,
  shareEnded,
  type ShareLink,
  type Span,
} from '#domain';
import type { History } from '#projections';

/** One generation, all from one on, or as much of one as a share has. */
export type Generations = number | 'current' | { readonly from: number } | { readonly share: ShareLink };

export const ALL_GENERATIONS: Generations = { from: 1 };

export async function spanOf(history: History, generations: Generations): Promise<Span & { firstGeneration: number }> {
  if (typeof generations === 'object' && 'share' in generations) {
    const { generation, fromSeq, through } = generations.share;
    return { firstGeneration: generation, includesFirstGeneration: generation === 1, fromSeq, toSeq: through.seq };
  }
  const { attributes, counters } = history.session;
  const asked = generations === 'current' ? counters.generation : generations;
  const firstGeneration = typeof asked === 'number' ? asked : asked.from;
  if (firstGeneration > counters.generation) {
    throw new Refused({ code: 'NOT_FOUND', detail: `The session is in generation ${counters.generation}.` });
  }
  const span = (fromSeq: number, toSeq: number) => ({
    firstGeneration,
    includesFirstGeneration: firstGeneration === 1,
    fromSeq,
    toSeq,
  });
  if (typeof asked !== 'number' || asked === counters.generation) {
    return span((await history.firstSeqOf(firstGeneration)) ?? 1, counters.lastSeq);
  }

  const [ended] = await history.generations(asked - 1, 1);
  if (ended?.generation === asked) return span(ended.firstSeq, ended.lastSeq);
  // Its bounds went with its events. All that is known is that it lay before the earliest generation that is.
  return span(1, (ended?.firstSeq ?? attributes.generationStart.firstSeq) - 1);
}

/** The events of these generations that a read gives. */
export async function readableOf(
  history: History,
  generations: Generations,
  window: RetentionWindow,
): Promise<EventRange> {
  const { fromSeq, toSeq } = await spanOf(history, generations);
  return { fromSeq: Math.max(fromSeq, (await history.goneThroughSeq(window)) + 1), toSeq };
}

/** The generations that a read token confines a read to, or null if it does not. */
export function confine(
  readGrant: ReadGrant | null,
  session: Session | undefined,
  asked: number | 'current' | 'all' | undefined,
): Generations | null {
  if (!readGrant) return null;
  const { incarnation, generation, share: id } = readGrant;
  if (id !== undefined) {
    const share = session?.attributes.incarnation === incarnation && findShareLink(session, id);
    if (!share) throw new Refused(shareEnded);
    if (typeof asked !== 'number' || asked === share.generation) return { share };
    throw new Refused(denied(`This share has only generation ${share.generation}.`));
  }
  if (
    session?.attributes.incarnation !== incarnation ||
    (generation ?? session.counters.generation) !== session.counters.generation
  ) {
    throw new Refused(denied('The session has been reset or erased since this read token was made.'));
  }
  if (generation === null) return null;
  if (asked === undefined || asked === 'current' || asked === generation) return generation;
  throw new Refused(denied('This read token reads only the current generation.'));
}

/** The session as the reader of these generations knows it. */
export function sessionFor({ session }: History, generations: Generations): Session {
  return typeof generations === 'object' && 'share' in generations ? frozenAt(session, generations.share) : session;
}
