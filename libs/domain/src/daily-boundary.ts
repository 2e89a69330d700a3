import { LRUCache } from 'lru-cache';
import { DateTime, IANAZone } from 'luxon';

// Every zone's offset is a multiple of 15 minutes, so all instants of one quarter hour share their next boundary.
const QUARTER_HOUR_MS = 15 * 60_000;
const boundaries = new LRUCache<string, number>({ max: 10_000 });

export function isTimeZone(value: unknown): value is string {
  return typeof value === 'string' && /^[A-Za-z][\w+/-]{0,63}$/.test(value) && IANAZone.isValidZone(value);
}

/**
 * The first instant after `afterMs` at which the zone's clock reaches `hour`. There is one a day: a skipped hour
 * counts when the clock jumps past it, and a repeated one the first time.
 */
export function nextDailyBoundary(afterMs: number, hour: number, zone: string): number {
  const key = `${Math.floor(afterMs / QUARTER_HOUR_MS)} ${hour} ${zone}`;
  let boundary = boundaries.get(key);
  if (boundary === undefined) {
    boundary = search(afterMs, hour, zone);
    boundaries.set(key, boundary);
  }
  return boundary;
}

function search(afterMs: number, hour: number, zone: string): number {
  const today = DateTime.fromMillis(afterMs, { zone }).setZone('utc', { keepLocalTime: true });
  if (!today.isValid) throw new Error(`This Node.js does not know the time zone ${zone}.`);
  for (let days = 0; ; days++) {
    const { year, month, day } = today.plus({ days });
    const readings = DateTime.fromObject({ year, month, day, hour }, { zone }).getPossibleOffsets();
    const first = Math.min(...readings.map((reading) => reading.toMillis()));
    if (first > afterMs) return first;
  }
}
