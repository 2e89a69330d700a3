import { HOUR_MS } from './limits';
import type { RetentionPolicy } from './policy';

export type RetentionWindow = Pick<RetentionPolicy, 'message_ttl_days' | 'unit'>;

/** A window that was in force until `untilMs`. It goes on protecting events for the grace period. */
export type FormerWindow = RetentionWindow & { readonly untilMs: number };

const MOST_FORMER_WINDOWS = 32;

/** Keeps all that either window keeps. */
function widest(a: RetentionWindow, b: RetentionWindow): RetentionWindow {
  const days = Math.max(a.message_ttl_days ?? Infinity, b.message_ttl_days ?? Infinity);
  return {
    message_ttl_days: days === Infinity ? null : days,
    unit: a.unit === 'generation' ? a.unit : b.unit,
  };
}

/** Adds a window that has just been replaced. When the list is full the oldest two merge, which only protects more. */
export function retire(former: readonly FormerWindow[], window: RetentionWindow, nowMs: number): FormerWindow[] {
  const all = [...former, { message_ttl_days: window.message_ttl_days, unit: window.unit, untilMs: nowMs }];
  const [oldest, next, ...rest] = all;
  if (all.length <= MOST_FORMER_WINDOWS || !oldest || !next) return all;
  return [{ ...widest(oldest, next), untilMs: next.untilMs }, ...rest];
}

/** The window that a sweep may destroy by: the widest that was in force at any time during the grace period. */
export function destructionWindow(
  current: RetentionPolicy,
  former: readonly FormerWindow[],
  nowMs: number,
): RetentionWindow {
  const graceStartMs = nowMs - current.prune_grace_hours * HOUR_MS;
  const inGrace = current.prune_grace_hours > 0 ? former.filter(({ untilMs }) => untilMs > graceStartMs) : [];
  return inGrace.reduce<RetentionWindow>(widest, current);
}
