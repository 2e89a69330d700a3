import { DateTime } from 'luxon';
import { SECOND_MS } from '#domain';

const RFC_3339 = /^\d{4}-\d\d-\d\dT([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,9})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$/;

/** From 2001 to 2286. No number is in that span both as seconds and as milliseconds. */
const isRecent = (ms: number) => ms >= 1e12 && ms < 1e13;

/** An event's `time`, from RFC 3339 or a Unix time. A time without a zone is not guessed at, and stays only in `data`. */
export function eventTimeOf(value: unknown): string | undefined {
  if (typeof value === 'string') {
    // Python and SQL write a space for the T, and `strftime` an offset without a colon.
    const time = value.replace(' ', 'T').replace(/([+-]\d\d)(\d\d)$/, '$1:$2');
    return RFC_3339.test(time) && DateTime.fromISO(time).isValid ? time : undefined;
  }
  const ms = typeof value === 'number' ? [value, value * SECOND_MS].find(isRecent) : undefined;
  return ms === undefined ? undefined : new Date(ms).toISOString();
}
