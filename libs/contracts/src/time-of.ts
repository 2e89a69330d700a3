import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '#domain';

const CLOCK_CHARS = '00:00:00.000Z'.length;
const MOST_DAYS = 1000;

const dayTexts = new Map<number, string>();

const TWO_DIGITS = Array.from({ length: 100 }, (_, number) => String(number).padStart(2, '0'));
const twoDigits = (value: number) => TWO_DIGITS[value | 0] as string;

/**
 * As `toISOString` writes it. That function took a tenth of the time for a page of events that were written one by one,
 * and the times of one answer fall on a few days. Keeping only the last day, it takes 8% more CPU to open a chat.
 */
export function timeOf(ms: number): string;
export function timeOf(ms: number | null): string | null;
export function timeOf(ms: number | null): string | null {
  if (ms === null) return null;
  const day = Math.floor(Math.trunc(ms) / DAY_MS);
  const clockMs = (Math.trunc(ms) - day * DAY_MS) | 0;
  const hoursAndMinutes = `${twoDigits(clockMs / HOUR_MS)}:${twoDigits((clockMs % HOUR_MS) / MINUTE_MS)}`;
  const seconds = `${twoDigits((clockMs % MINUTE_MS) / SECOND_MS)}.${twoDigits((clockMs % SECOND_MS) / 10)}${clockMs % 10}`;
  return `${textOf(day)}${hoursAndMinutes}:${seconds}Z`;
}

function textOf(day: number): string {
  let text = dayTexts.get(day);
  if (text === undefined) {
    if (dayTexts.size === MOST_DAYS) dayTexts.clear();
    dayTexts.set(day, (text = new Date(day * DAY_MS).toISOString().slice(0, -CLOCK_CHARS)));
  }
  return text;
}
