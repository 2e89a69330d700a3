import type { NewEvent } from '#domain';
import { fingerprint } from './fingerprint';

/** Whether a retry holds the events of the first attempt, apart from white space, key order and string escapes. */
export function sameEvents(first: readonly NewEvent[], retry: readonly NewEvent[]): boolean {
  return first.length === retry.length && first.every((event, index) => sameEvent(event, retry[index]));
}

function sameEvent(a: NewEvent, b: NewEvent | undefined): boolean {
  if (!b || a.type !== b.type || a.role !== b.role || a.id !== b.id || !a.system !== !b.system) return false;
  if (a.time !== b.time) return false;
  // Nothing is left to compare a redacted event's content with.
  if (a.redacted) return true;
  if (a.data_blob !== b.data_blob || (a.blobs ?? []).join() !== (b.blobs ?? []).join()) return false;
  return a.data.equals(b.data) || fingerprint(a.data) === fingerprint(b.data);
}
