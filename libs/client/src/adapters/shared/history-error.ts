export type HistoryFault =
  /** The earliest events are gone, or were never recorded. */
  | 'partial'
  | 'aged_out'
  /** A `daily`, `idle` or `max_age` reset has archived the beginning. */
  | 'timed_reset'
  /** The session was reset, deleted or redacted, or regained hidden events, in the middle of an operation. */
  | 'changed'
  /** The state that was asked for cannot be built without an event that is redacted. */
  | 'redacted'
  | 'unreadable';

/** Thrown in place of a history that is not whole. An outage is a `SessionlogError`, as everywhere in the SDK. */
export class HistoryError extends Error {
  override readonly name = 'HistoryError';

  constructor(
    readonly ref: string,
    readonly fault: HistoryFault,
    detail: string,
    options?: { cause?: unknown },
  ) {
    super(`The history of ${JSON.stringify(ref)} cannot be used: ${detail}`, options);
  }
}
