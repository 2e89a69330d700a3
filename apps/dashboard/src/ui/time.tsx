import { useSyncExternalStore } from 'react';
import { fromNow, time, type TimeFormat } from './format';

const TICK_MS = 10_000;
const nextTick = () => Math.ceil(Date.now() / TICK_MS) * TICK_MS;

function onTick(notify: () => void) {
  const timer = setInterval(notify, TICK_MS);
  return () => clearInterval(timer);
}

/** A moment in the reader's time zone; the exact UTC value is its tooltip. */
export function Time({ at, format = 'full' }: { at: string; format?: TimeFormat }) {
  return (
    <time dateTime={at} title={at}>
      {time(at, format)}
    </time>
  );
}

export function RelativeTime({ at }: { at: string }) {
  const nowMs = useSyncExternalStore(onTick, nextTick);
  return (
    <time dateTime={at} title={at}>
      {fromNow(at, nowMs)}
    </time>
  );
}
