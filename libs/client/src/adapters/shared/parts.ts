import { limits } from '../../limits';
import { randomKey } from '../../random-key';
import type { NewEvent, SessionEvent } from '../../types/events';
import { encodeRecord } from './encoding';

/**
 * Ends each append of a call that takes several. Its `id`, which a redaction keeps, is `<call> <part> <parts> <events>`:
 * the events just before it are that part of the call.
 */
export const PART = 'sessionlog.part';

/** Leaves room in a request for the other fields of a thousand events, so that only a larger event becomes a blob. */
const PART_BYTES = 6 * 1024 * 1024;

export type RawNewEvent = NewEvent & { raw: string };

type Stored = Pick<SessionEvent, 'seq' | 'type' | 'id'>;

const encoder = new TextEncoder();

export function fitsOneAppend(events: readonly RawNewEvent[]): boolean {
  return (
    events.length <= limits.eventsPerRequest &&
    events.reduce((sum, { blobs }) => sum + (blobs?.length ?? 0), 0) <= limits.blobsPerRequest &&
    events.reduce((sum, { raw }) => sum + encoder.encode(raw).length, 0) <= limits.dataBlobBytesPerRequest
  );
}

/** Each batch fits a request, with room for one more event. */
export function* batchesOf<Event extends RawNewEvent>(events: readonly Event[]): Generator<Event[], void> {
  let [batch, bytes, blobs] = [[] as Event[], 0, 0];
  for (const event of events) {
    const [size, named] = [encoder.encode(event.raw).length, event.blobs?.length ?? 0];
    const isFull =
      batch.length === limits.eventsPerRequest - 1 ||
      bytes + size > PART_BYTES ||
      blobs + named > limits.blobsPerRequest;
    if (isFull && batch.length > 0) {
      yield batch;
      [batch, bytes, blobs] = [[], 0, 0];
    }
    batch.push(event);
    bytes += size;
    blobs += named;
  }
  if (batch.length > 0) yield batch;
}

/** The appends of a call that does not fit one. Its last two events, such as a record and its pointer, are the last. */
export function partsOf(events: readonly RawNewEvent[]): RawNewEvent[][] {
  const call = randomKey();
  return [...batchesOf(events.slice(0, -2)), events.slice(-2)].map((batch, index, all) => {
    const id = [call, index + 1, all.length, batch.length].join(' ');
    return [...batch, { type: PART, id, system: true, raw: encodeRecord({}) }];
  });
}

/** Whether more of a call is to come after this event. */
export function awaitsParts({ type, id }: Stored): boolean {
  const [, part, total] = (id ?? '').split(' ');
  return type === PART && part !== total;
}

/**
 * Leaves out the calls that lack a part. The others stand in one piece where their last part is, so `seq` need not rise.
 * `events` are oldest first, and end where an append does. A filter by type must let `PART` through.
 */
export function wholeCalls<Event extends Stored>(events: readonly Event[]): Event[] {
  const whole: Event[] = [];
  const begun = new Map<string, Event[][]>();
  for (const event of events) {
    if (event.type !== PART) {
      whole.push(event);
      continue;
    }
    const [call = '', , total, count] = (event.id ?? '').split(' ');
    let start = whole.length;
    while ((whole[start - 1]?.seq ?? -Infinity) >= event.seq - Number(count)) start--;
    const parts = [...(begun.get(call) ?? []), whole.splice(start)];
    begun.set(call, parts);
    if (parts.length === Number(total)) for (const part of parts) whole.push(...part);
  }
  return whole;
}
