import { MINUTE_MS } from '#domain';

const SECONDS_CHARS = '00.000Z'.length;

let minute = { startMs: NaN, text: '' };

/**
 * `toISOString` for a commit's time, which is whole and not negative. That function took a tenth of the time for a page
 * of events that were written one by one, and neighbours are mostly of the same minute.
 */
export function eventTime(ms: number): string {
  const startMs = ms - (ms % MINUTE_MS);
  if (startMs !== minute.startMs) minute = { startMs, text: new Date(startMs).toISOString().slice(0, -SECONDS_CHARS) };
  const digits = String(ms - startMs).padStart(5, '0');
  return `${minute.text}${digits.slice(0, 2)}.${digits.slice(2)}Z`;
}
