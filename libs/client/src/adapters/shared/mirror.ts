import { goneThrough } from '../../position';
import type { PageInfo, RawEvent } from '../../types/events';
import { sleep } from '../../waiting';
import { cacheByClient, unlessStale } from './cache';
import { HistoryError } from './history-error';
import type { AdapterOptions } from './options';
import { awaitsParts, PART, wholeCalls } from './parts';
import { Reading } from './reading';
import { RedactedMeanwhile, retryOnRedaction } from './redaction';
import { assertWhole } from './wholeness';
import type { Expectation } from './writing';

/** Holds `data` as text, so that no caller can change what the next one gets. */
export type MirroredEvent = Pick<RawEvent, 'seq' | 'type' | 'role' | 'id' | 'raw' | 'redacted'>;

/** A copy of a session's current generation, as of `page`. */
export interface Mirror {
  /** Those of the calls that were stored whole. */
  readonly events: readonly MirroredEvent[];
  /** All that the session has, in the order of `seq`. */
  readonly stored: readonly MirroredEvent[];
  readonly page: PageInfo;
}

const EVENT_OVERHEAD_CHARS = 100;
const NEXT_PART_MS = 1_000;

const cacheOf = cacheByClient<Mirror>(({ stored }) =>
  stored.reduce((sum, { raw }) => sum + raw.length + EVENT_OVERHEAD_CHARS, 0),
);

const keyOf = ({ principal }: AdapterOptions, ref: string, types?: readonly string[]) =>
  JSON.stringify([principal, ref, types]);

export async function wholeMirror(options: AdapterOptions, ref: string): Promise<Mirror> {
  const mirror = await retainedMirror(options, ref);
  assertWhole(mirror.page);
  return mirror;
}

/**
 * Downloads only what follows the cached copy. The server is always asked, so nothing erased or redacted is served.
 * A mirror of some `types` is of no use to `unchangedSince`.
 */
export async function retainedMirror(options: AdapterOptions, ref: string, types?: readonly string[]): Promise<Mirror> {
  const cache = cacheOf(options.client);
  const key = keyOf(options, ref, types);
  const type = types && [...types, PART];
  const cached = cache.get(key);
  let mirror = cached && (await download(options, ref, type, cached).catch(unlessStale));
  if (!mirror) {
    cache.delete(key);
    mirror = await retryOnRedaction(() => download(options, ref, type));
  }
  if (mirror.page.next_cursor !== null) cache.set(key, mirror);
  return mirror;
}

/** The cached copy, if it ends at `cursor`. It may have been redacted since, and the session may have gone on. */
export function mirrorAt(
  options: AdapterOptions,
  ref: string,
  types: readonly string[],
  cursor: string | null,
): Mirror | undefined {
  const mirror = cacheOf(options.client).get(keyOf(options, ref, types));
  return mirror?.page.next_cursor === cursor ? mirror : undefined;
}

/** Spares the copy a download of one whole call, whose `events` are all that lies between the two cursors. */
export function extendMirror(
  options: AdapterOptions,
  ref: string,
  types: readonly string[],
  [from, to]: [string, string],
  events: readonly MirroredEvent[],
): void {
  const mirror = mirrorAt(options, ref, types, from);
  if (!mirror) return;
  const added = events.filter(({ type }) => types.includes(type));
  cacheOf(options.client).set(keyOf(options, ref, types), {
    events: mirror.events.concat(added),
    stored: mirror.stored.concat(added),
    page: { ...mirror.page, next_cursor: to },
  });
}

/** Makes an append conditional on the session being as the mirror shows it. */
export async function unchangedSince(options: AdapterOptions, { stored, page }: Mirror): Promise<Expectation> {
  if (page.generation === null) return { expected_seq: 0 };
  const last = stored.at(-1);
  // Lets another writer finish its call. Two that went on at once would keep making each other start again.
  if (last && awaitsParts(last)) await sleep(NEXT_PART_MS);
  const expected = { expected_generation: page.generation, expected_seq: last?.seq };
  if (expected.expected_seq !== undefined) return expected;

  // An empty generation has no event to count from. The view has the number, unless an event has come meanwhile.
  const { last_seq: lastSeq } = await options.client.getSession(page.ref, { principal: options.principal });
  const isStillEmpty = !(await new Reading(options, page.ref).latestRetained({ largeData: false }));
  return { ...expected, expected_seq: isStillEmpty ? lastSeq : 0 };
}

/** Adds to `mirror` what follows it. */
async function download(
  options: AdapterOptions,
  ref: string,
  type?: string[],
  mirror?: Omit<Mirror, 'events'>,
): Promise<Mirror> {
  const reading = new Reading(options, ref);
  do {
    const { events, ...page } = await reading.page({ type, after: mirror?.page.next_cursor });
    // A hold or a longer retention window brings back events that lie before the cursor.
    if (mirror && (page.session_id !== mirror.page.session_id || goneThrough(page) < goneThrough(mirror.page))) {
      throw new HistoryError(ref, 'changed', 'its start changed while it was being read');
    }
    if (mirror && page.redactions !== mirror.page.redactions) throw new RedactedMeanwhile(ref);
    const kept = mirror?.stored.filter(({ seq }) => seq > goneThrough(page)) ?? [];
    const added = events.map(({ seq, type, role, id, raw, redacted }) => ({ seq, type, role, id, raw, redacted }));
    mirror = { stored: kept.concat(added), page };
  } while (mirror.page.has_more);
  return { ...mirror, events: wholeCalls(mirror.stored) };
}
