import { LRUCache } from 'lru-cache';
import type { PageInfo } from '../../types/events';
import type { Generation, GenerationList } from '../../types/sessions';
import { HistoryError } from './history-error';
import type { AdapterOptions } from './options';

/** Session ids of generations that no timer began. Why a generation began never changes. */
const begunOnPurpose = new LRUCache<string, true>({ max: 10_000 });

export function isAbsent(page: PageInfo): boolean {
  return page.availability === 'unknown' && page.reason === 'session_not_found';
}

/** Throws unless the current generation, which `page` was read from, is all of the conversation. */
export async function assertWhole(options: AdapterOptions, page: PageInfo): Promise<void> {
  const { ref, availability, reason, missing, generation, session_id: sessionId } = page;
  if (isAbsent(page)) return;
  if (availability === 'partial' || availability === 'aged_out') {
    const what = missing ? `events ${missing.from_seq} to ${missing.to_seq} are gone` : 'its start is missing';
    throw new HistoryError(ref, availability, `${what} (${reason})`);
  }
  if (availability !== 'retained' || generation === null || sessionId === null) {
    throw new HistoryError(ref, 'unreadable', `its availability is ${availability} (${reason})`);
  }
  if (generation === 1 || begunOnPurpose.get(sessionId)) return;

  const timer = await timerThatEnded(options, ref, generation - 1);
  if (timer) throw new HistoryError(ref, 'timed_reset', `${timer} archived generation ${generation - 1}`);
  begunOnPurpose.set(sessionId, true);
}

async function timerThatEnded(options: AdapterOptions, ref: string, generation: number): Promise<string | undefined> {
  const reason = (await findGeneration(options, ref, generation))?.reason;
  if (reason) return reason === 'manual' || reason === 'erased' ? undefined : `a timed reset (${reason})`;

  // The record of a reset goes with the events before it, so what is left has to tell.
  const { client, principal } = options;
  const page = await client.read(ref, { principal, generation, limit: 1 });
  const wasEmpty = page.availability === 'retained' && page.events.length === 0;
  if (wasEmpty || page.reason === 'erased') return undefined;
  const [{ reset: own }, { reset: policy }] = await Promise.all([
    client.getSession(ref, { principal }),
    client.getPolicy(),
  ]);
  const hasTimer = (own.mode ?? policy.mode) !== 'none' || (own.max_age_seconds ?? policy.max_age_seconds) !== null;
  return hasTimer ? 'a reset that may have been timed' : undefined;
}

async function findGeneration(
  { client, principal }: AdapterOptions,
  ref: string,
  generation: number,
): Promise<Generation | undefined> {
  let list: GenerationList | undefined;
  do {
    list = await client.listGenerations(ref, { principal, limit: 500, after: list?.next_cursor });
    const found = list.generations.find((entry) => entry.generation === generation);
    if (found) return found;
  } while (list.has_more);
  return undefined;
}
