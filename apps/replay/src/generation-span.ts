import type { ReadGrant } from '#auth';
import { denied, Refused, type Session, type Span } from '#domain';
import type { History } from '#projections';

/** One generation, or all from one on. */
export type Generations = number | 'current' | { readonly from: number };

export const ALL_GENERATIONS: Generations = { from: 1 };

export async function spanOf(history: History, generations: Generations): Promise<Span & { firstGeneration: number }> {
  const { attributes, counters } = history.session;
  const asked = generations === 'current' ? counters.generation : generations;
  const firstGeneration = typeof asked === 'number' ? asked : asked.from;
  if (firstGeneration > counters.generation) {
    throw new Refused({ code: 'NOT_FOUND', detail: `The session is in generation ${counters.generation}.` });
  }
  const common = { firstGeneration, includesFirstGeneration: firstGeneration === 1 };
  if (typeof asked !== 'number' || asked === counters.generation) {
    return { ...common, fromSeq: (await history.firstSeqOf(firstGeneration)) ?? 1, toSeq: counters.lastSeq };
  }

  const [ended] = await history.generations(asked - 1, 1);
  if (ended?.generation === asked) return { ...common, fromSeq: ended.firstSeq, toSeq: ended.lastSeq };
  // Its bounds went with its events. All that is known is that it lay before the earliest generation that is.
  return { ...common, fromSeq: 1, toSeq: (ended?.firstSeq ?? attributes.generationStart.firstSeq) - 1 };
}

/** The generations that a read token confines a read to, or null if it does not. */
export function confine(
  readGrant: ReadGrant | null,
  session: Session | undefined,
  asked: number | 'current' | 'all' | undefined,
): Generations | null {
  if (!readGrant) return null;
  const { incarnation, generation } = readGrant;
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
