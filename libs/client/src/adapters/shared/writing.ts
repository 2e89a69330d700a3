import { isSessionlogError } from '../../errors';
import type { AppendOptions, AppendResult, NewEvent } from '../../types/events';
import { sleep } from '../../waiting';
import { HistoryError } from './history-error';
import { settingsOf, type AdapterOptions } from './options';
import { batchesOf, fitsOneAppend, partsOf, type RawNewEvent } from './parts';

export { batchesOf, type RawNewEvent };
export type Expectation = Pick<AppendOptions, 'expected_seq' | 'expected_generation'>;

const CONFLICT_ATTEMPTS = 20;
const CONFLICT_PAUSE_MS = 10;

/**
 * Stores any number of events so that a reader who goes through `wholeCalls`, as a mirror does, gets all or none.
 * That is one append wherever it can be. `send` makes each append, for a caller that holds a lease.
 */
export async function appendWhole(
  options: AdapterOptions,
  ref: string,
  events: readonly RawNewEvent[],
  expectation: Expectation = {},
  send = (part: readonly RawNewEvent[], expected: Expectation) => append(options, ref, part, expected),
): Promise<void> {
  if (events.length === 0) return;
  let sessionId: string | undefined;
  for (const part of fitsOneAppend(events) ? [events] : partsOf(events)) {
    const receipt = await send(part, expectation);
    if ((sessionId ??= receipt.session_id) !== receipt.session_id) {
      throw new HistoryError(ref, 'changed', 'it was reset or deleted while it was being written');
    }
    if (expectation.expected_seq !== undefined) expectation = { ...expectation, expected_seq: receipt.last_seq };
  }
}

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
