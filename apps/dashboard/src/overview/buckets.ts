import type { Stats } from '#client';

export interface Bucket {
  atMs: number;
  events: number;
  bytes: number;
}

/** One bucket for each step of the period, so that a quiet hour takes as much room as a busy one. */
export function bucketsOf({ bucket_seconds, points }: Stats['activity'], hours: number, nowMs: number): Bucket[] {
  const bucketMs = bucket_seconds * 1000;
  const indexOf = (atMs: number) => Math.floor(atMs / bucketMs);
  const known = new Map(points.map((point) => [indexOf(Date.parse(point.at)), point]));
  // The browser's clock may be off; the server's points are all shown whatever it says.
  const last = Math.max(indexOf(nowMs), ...known.keys());
  const first = Math.min(last - Math.ceil((hours * 3_600) / bucket_seconds) + 1, ...known.keys());
  return Array.from({ length: last - first + 1 }, (_, step) => {
    const { events = 0, bytes = 0 } = known.get(first + step) ?? {};
    return { atMs: (first + step) * bucketMs, events, bytes };
  });
}
