const LOCALE = 'en-US';
const whole = new Intl.NumberFormat(LOCALE);
const compact = new Intl.NumberFormat(LOCALE, { notation: 'compact', maximumFractionDigits: 1 });
const relative = new Intl.RelativeTimeFormat(LOCALE);
const clock = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
const day = { month: 'short', day: 'numeric' } as const;

const TIME_FORMATS = {
  day: new Intl.DateTimeFormat(LOCALE, day),
  minute: new Intl.DateTimeFormat(LOCALE, clock),
  dayAndMinute: new Intl.DateTimeFormat(LOCALE, { ...day, ...clock }),
  dayAndSecond: new Intl.DateTimeFormat(LOCALE, { ...day, ...clock, second: '2-digit' }),
  full: new Intl.DateTimeFormat(LOCALE, { year: 'numeric', ...day, ...clock, second: '2-digit' }),
};
export type TimeFormat = keyof typeof TIME_FORMATS;

const SECONDS_IN = [
  ['day', 86_400],
  ['hour', 3_600],
  ['minute', 60],
] as const;
const BYTE_UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

export const count = (value: number) => whole.format(value);
export const shortCount = (value: number) => compact.format(value);
export const plural = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
export const time = (at: string | number | Date, format: TimeFormat) => TIME_FORMATS[format].format(new Date(at));

export const eventRange = (from: number, to: number) =>
  from === to ? `Event ${count(from)}` : `Events ${count(from)} to ${count(to)}`;

export function bytes(value: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), BYTE_UNITS.length - 1);
  return `${count(Number((value / 1000 ** power).toFixed(1)))} ${BYTE_UNITS[power]}`;
}

export function duration(seconds: number): string {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  const [unit, size] = SECONDS_IN.find(([, size]) => seconds >= size) ?? ['second', 1];
  return plural(Number((seconds / size).toFixed(1)), unit);
}

export function fromNow(at: string, nowMs: number): string {
  const seconds = (Date.parse(at) - nowMs) / 1000;
  const found = SECONDS_IN.find(([, size]) => Math.abs(seconds) >= size);
  if (found) return relative.format(Math.trunc(seconds / found[1]), found[0]);
  return seconds > 1 ? 'within a minute' : 'just now';
}
