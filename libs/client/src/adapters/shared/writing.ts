import { isSessionlogError } from '../../errors';
import type { AppendOptions, AppendResult, NewEvent } from '../../types/events';
import { sleep } from '../../waiting';
import { HistoryError } from './history-error';
import { settingsOf, type AdapterOptions } from './options';
import { batchesOf, fitsOneAppend, partsOf, type RawNewEvent } from './parts';

export { erase } from './removal';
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

export function append(
  options: AdapterOptions,
  ref: string,
  events: readonly NewEvent[],
  more?: Expectation & Pick<AppendOptions, 'signal'>,
): Promise<AppendResult> {
  const { client, principal, durability } = options;
  return client.append(ref, events, { principal, durability, create: settingsOf(options), ...more });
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
