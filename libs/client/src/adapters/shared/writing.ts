import { isSessionlogError } from '../../errors';
import { limits } from '../../limits';
import type { AppendOptions, AppendResult, NewEvent } from '../../types/events';
import { sleep } from '../../waiting';
import { settingsOf, type AdapterOptions } from './options';

export type RawNewEvent = NewEvent & { raw: string };
export type Expectation = Pick<AppendOptions, 'expected_seq' | 'expected_generation'>;

/**
 * Leaves room in a 7 MiB request for the other fields of a thousand events. The SDK would take more, but as blobs, each
 * of which costs every reader a request. A larger event goes alone, and becomes one.
 */
const BATCH_BYTES = 6 * 1024 * 1024;
const CONFLICT_ATTEMPTS = 20;
const CONFLICT_PAUSE_MS = 10;

/** One append, or for more than one request can hold, several in order. No events, no request. */
export async function appendAll(
  options: AdapterOptions,
  ref: string,
  events: readonly RawNewEvent[],
  expectation: Expectation = {},
): Promise<void> {
  for (const batch of batchesOf(events)) {
    const { last_seq: lastSeq } = await append(options, ref, batch, expectation);
    if (expectation.expected_seq !== undefined) expectation = { ...expectation, expected_seq: lastSeq };
  }
}

export function append(
  options: AdapterOptions,
  ref: string,
  events: readonly NewEvent[],
  expectation?: Expectation,
): Promise<AppendResult> {
  const { client, principal, durability } = options;
  return client.append(ref, events, { principal, durability, create: settingsOf(options), ...expectation });
}

export function* batchesOf<Event extends RawNewEvent>(events: readonly Event[]): Generator<Event[], void> {
  const encoder = new TextEncoder();
  let batch: Event[] = [];
  let bytes = 0;
  for (const event of events) {
    const size = encoder.encode(event.raw).length;
    if (batch.length === limits.eventsPerRequest || (batch.length > 0 && bytes + size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(event);
    bytes += size;
  }
  if (batch.length > 0) yield batch;
}

/** Repeats a read and its conditional append for as long as another writer gets in between them. */
export async function retryOnConflict<Result>(readAndAppend: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await readAndAppend();
    } catch (error) {
      if (!isSessionlogError(error, 'SEQ_CONFLICT') || attempt === CONFLICT_ATTEMPTS) throw error;
      await sleep(Math.random() * attempt * CONFLICT_PAUSE_MS);
    }
  }
}

/** Forgets the session too, so that it leaves the quota and its ref starts afresh, with the adapter's settings. */
export async function erase({ client, principal }: AdapterOptions, ref: string): Promise<void> {
  try {
    await client.erase(ref, { principal, forget: true });
  } catch (error) {
    if (!isSessionlogError(error, 'NOT_FOUND')) throw error;
  }
}
