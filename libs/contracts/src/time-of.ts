import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '#domain';

const CLOCK_CHARS = '00:00:00.000Z'.length;

let day = { startMs: NaN, text: '' };

const digits = (value: number, length: number) => String(Math.floor(value)).padStart(length, '0');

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
  const clockMs = Math.trunc(ms) - startMs;
  const hoursAndMinutes = `${digits(clockMs / HOUR_MS, 2)}:${digits((clockMs % HOUR_MS) / MINUTE_MS, 2)}`;
  return `${day.text}${hoursAndMinutes}:${digits((clockMs % MINUTE_MS) / SECOND_MS, 2)}.${digits(clockMs % SECOND_MS, 3)}Z`;
}
