import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '#domain';

const CLOCK_CHARS = '00:00:00.000Z'.length;

let day = { startMs: NaN, text: '' };

const TWO_DIGITS = Array.from({ length: 100 }, (_, number) => String(number).padStart(2, '0'));
const twoDigits = (value: number) => TWO_DIGITS[value | 0] as string;

/**
 * As `toISOString` writes it. That function took a tenth of the time for a page of events that were written one by one,
 * and the times of one answer are mostly of the same day.
 */
export function timeOf(ms: number): string;
export function timeOf(ms: number | null): string | null;
export function timeOf(ms: number | null): string | null {
  if (ms === null) return null;
  const startMs = Math.floor(Math.trunc(ms) / DAY_MS) * DAY_MS;
  if (startMs !== day.startMs) day = { startMs, text: new Date(startMs).toISOString().slice(0, -CLOCK_CHARS) };
  const clockMs = (Math.trunc(ms) - startMs) | 0;
  const hoursAndMinutes = `${twoDigits(clockMs / HOUR_MS)}:${twoDigits((clockMs % HOUR_MS) / MINUTE_MS)}`;
  const seconds = `${twoDigits((clockMs % MINUTE_MS) / SECOND_MS)}.${twoDigits((clockMs % SECOND_MS) / 10)}${clockMs % 10}`;
  return `${day.text}${hoursAndMinutes}:${seconds}Z`;
}
