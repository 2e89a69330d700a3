import type { SessionStoreEntry } from '@anthropic-ai/claude-agent-sdk';
import { canonicalJson } from '../shared/encoding';
import type { MirroredEvent } from '../shared/mirror';

/** An entry as it will be stored. Its `id` is the entry's uuid. */
export type Candidate = Pick<MirroredEvent, 'id' | 'raw' | 'redacted'>;

/**
 * Leaves out what an earlier try or import has stored. An entry with a uuid is known by it. One without (a title, a
 * tag) may rightly come twice, so it counts as stored only if it stands in the same place beside a known entry, or
 * where a failed try would have put it: `triedAt`.
 */
export function newEntries<Entry extends Candidate>(
  stored: readonly Candidate[],
  batch: readonly Entry[],
  triedAt?: number,
): Entry[] {
  const places = new Map(stored.map(({ id }, place) => [id, place]));
  const placeOf = ({ id }: Candidate) => (id ? places.get(id) : undefined);
  const firstKnown = batch.findIndex((entry) => placeOf(entry) !== undefined);
  const anchor = batch[firstKnown];
  let next = anchor ? (placeOf(anchor) ?? 0) - firstKnown : triedAt;

  const taken = new Set<string>();
  return batch.filter((entry) => {
    const place = entry.id ? placeOf(entry) : next;
    next = place === undefined ? undefined : place + 1;
    if (!entry.id) return place === undefined || !isSame(stored[place], entry);
    const isNew = place === undefined && !taken.has(entry.id);
    taken.add(entry.id);
    return isNew;
  });
}

export function parseEntry({ raw }: Candidate): SessionStoreEntry {
  return JSON.parse(raw) as SessionStoreEntry;
}

function isSame(stored: Candidate | undefined, entry: Candidate): boolean {
  // There is nothing left to compare, and to store the entry again might undo the redaction.
  if (stored?.redacted) return !stored.id;
  return stored !== undefined && canonicalJson(parseEntry(stored)) === canonicalJson(parseEntry(entry));
}
