import { isTimeZone, nextDailyBoundary } from './daily-boundary';

const next = (after: string, hour: number, zone: string) =>
  new Date(nextDailyBoundary(Date.parse(after), hour, zone)).toISOString().replace(':00.000Z', 'Z');

it.each([
  ['just before the hour', '2026-01-10T03:59:59.999Z', 4, 'UTC', '2026-01-10T04:00Z'],
  ['at the hour', '2026-01-10T04:00Z', 4, 'UTC', '2026-01-11T04:00Z'],
  ['at midnight, over a new year', '2026-12-31T12:00Z', 0, 'UTC', '2027-01-01T00:00Z'],
  ['in a half-hour zone', '2026-01-10T22:29:59.999Z', 4, 'Asia/Kolkata', '2026-01-10T22:30Z'],
  ['in a half-hour zone, at the hour', '2026-01-10T22:30Z', 4, 'Asia/Kolkata', '2026-01-11T22:30Z'],
  ['in a quarter-hour zone', '2026-01-10T12:00Z', 4, 'Asia/Kathmandu', '2026-01-10T22:15Z'],
  ['when the hour is skipped', '2026-03-07T12:00Z', 2, 'America/New_York', '2026-03-08T07:00Z'],
  ['the day after a skipped hour', '2026-03-08T07:00Z', 2, 'America/New_York', '2026-03-09T06:00Z'],
  ['when midnight is skipped', '2026-03-07T12:00Z', 0, 'America/Havana', '2026-03-08T05:00Z'],
  ['when half of the hour is skipped', '2026-10-03T00:00Z', 2, 'Australia/Lord_Howe', '2026-10-03T15:30Z'],
  ['when the hour repeats', '2026-10-31T12:00Z', 1, 'America/New_York', '2026-11-01T05:00Z'],
  ['between the two readings of a repeated hour', '2026-11-01T05:30Z', 1, 'America/New_York', '2026-11-02T06:00Z'],
  ['when the hour repeats, east of Greenwich', '2026-10-24T12:00Z', 2, 'Europe/Berlin', '2026-10-25T00:00Z'],
])('finds the boundary %s', (_, after, hour, zone, expected) => {
  expect(next(after, hour, zone)).toBe(expected);
});

it.each([
  [2, 'America/New_York'],
  [1, 'America/New_York'],
  [2, 'Australia/Lord_Howe'],
])('finds one boundary for each day of a year at hour %i in %s', (hour, zone) => {
  const dayOf = new Intl.DateTimeFormat('en-CA', { timeZone: zone });
  const days = new Set();
  let atMs = Date.parse('2025-12-31T12:00Z');
  for (let day = 0; day < 365; day++) days.add(dayOf.format((atMs = nextDailyBoundary(atMs, hour, zone))));
  expect([days.size, dayOf.format(atMs)]).toEqual([365, '2026-12-31']);
});

it('knows a zone from what only looks like one', () => {
  expect(['UTC', 'Asia/Kolkata', 'Etc/GMT+5'].filter(isTimeZone)).toHaveLength(3);
  expect(['Mars/Olympus', '', '+05:30', 'local', 4, null].filter(isTimeZone)).toEqual([]);
});
