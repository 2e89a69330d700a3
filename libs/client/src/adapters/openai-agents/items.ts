import type { AgentInputItem } from '@openai/agents-core';
import { isRecord } from '../../json-text';
import { decodeRecord, encodeRecord, fromBase64, toBase64 } from '../shared/encoding';
import { HistoryError } from '../shared/history-error';
import type { MirroredEvent } from '../shared/mirror';
import type { RawNewEvent } from '../shared/writing';

const TOMBSTONE = 'openai.tombstone';
/** The `id` of a tombstone for every item before it. A redaction keeps that. */
const ALL = 'all';
/** Stands in for binary image and file data, which JSON would turn into an object of numbers. */
const BYTES = '$sessionlog.bytes';
/** How the Python adapter's records start. They wrap items of the Python SDK, whose fields have other names. */
const PYTHON_RECORD = '{"format":"python/';

export function eventOf(item: AgentInputItem): RawNewEvent {
  const raw = JSON.stringify(item, function (this: Record<string, unknown>, key, value: unknown) {
    // `value` is what a Buffer's `toJSON` has made of it.
    const original = this[key];
    return original instanceof Uint8Array ? { [BYTES]: toBase64(original) } : value;
  });
  // A redaction keeps `role` and `id`, which then say what kind of item is missing.
  return 'role' in item ? { type: 'message', role: item.role, raw } : { type: 'item', id: item.type, raw };
}

export function itemOf({ raw }: { raw: string }): AgentInputItem {
  const revive = (_: string, value: unknown) =>
    isRecord(value) && typeof value[BYTES] === 'string' ? fromBase64(value[BYTES]) : value;
  return JSON.parse(raw, raw.includes(BYTES) ? revive : undefined) as AgentInputItem;
}

export function tombstoneOf({ seq }: MirroredEvent): RawNewEvent {
  return { type: TOMBSTONE, raw: encodeRecord({ seq }) };
}

/** Its format makes an adapter that knows only single tombstones refuse the history. */
export const tombstoneOfAll: RawNewEvent = { type: TOMBSTONE, id: ALL, raw: encodeRecord({}, 2) };

export function removesAll({ type, id }: MirroredEvent): boolean {
  return type === TOMBSTONE && id === ALL;
}

/** A filter for events that come newest first. It passes the items that no tombstone has removed. */
export function liveItemFilter(ref: string): (event: MirroredEvent) => boolean {
  const removed = new Set<number>();
  // Items are only ever removed from the end, so a redacted tombstone's is the nearest that no other one names.
  let unnamed = 0;
  let isPastStart = false;
  return (event) => {
    if (event.raw.startsWith(PYTHON_RECORD)) {
      throw new HistoryError(ref, 'unreadable', `event ${event.seq} was written by the Python adapter`);
    }
    if ((isPastStart ||= removesAll(event))) return false;
    if (event.type === TOMBSTONE && event.redacted) unnamed++;
    else if (event.type === TOMBSTONE) removed.add(decodeRecord<{ seq: number }>(ref, event).seq);
    if ((event.type !== 'message' && event.type !== 'item') || removed.has(event.seq)) return false;
    if (unnamed === 0) return true;
    unnamed--;
    return false;
  };
}
