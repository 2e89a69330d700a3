/**
 * What a session should be, from the contract alone: a list of events and a few fields, with no commits, caches or
 * tables. Each step changes the model that it is given, so callers hand it a copy and keep that only if it is stored.
 */
export interface Model {
  events: { seq: number; generation: number; atMs: number; data: string; key?: string; redacted?: true }[];
  generation: number;
  /** The time of the last write, behind which the session's clock never falls. */
  clockMs: number;
  activeSinceMs: number | null;
  activeAtMs: number | null;
  lease: { ttlMs: number; expiresAtMs: number; exclusive: boolean; stopByMs?: number } | null;
  /** Why each lease ended, by epoch from 1. The last is null while it is held. */
  leaseEnds: (string | null)[];
  title: string | null;
  /** By id. */
  shares: Record<string, { title: string | null; events: Model['events'] }>;
  held: boolean;
  /** Erased, and neither appended to nor leased since. */
  erased: boolean;
  removedThrough: number;
  erasedThrough: number;
}

export const IDLE_MS = 100_000;
export const MAX_AGE_MS = 400_000;
const REMEMBERED_LEASES = 8;

export type Voice = 'user' | 'system' | 'runner' | 'foreign';
export type Answer = { code: string; reason?: string } | Record<string, unknown>;

export interface Append {
  voice: Voice;
  data: string[];
  key?: string;
  epoch?: number;
  expectedSeq?: number;
}

export const newModel = (): Model => ({
  events: [],
  generation: 1,
  clockMs: 0,
  activeSinceMs: null,
  activeAtMs: null,
  lease: null,
  leaseEnds: [],
  title: null,
  shares: {},
  held: false,
  erased: false,
  removedThrough: 0,
  erasedThrough: 0,
});

function endLease(model: Model, reason: string): void {
  const stopped = model.lease?.stopByMs && ['released', 'expired'].includes(reason);
  if (model.lease) model.leaseEnds[model.leaseEnds.length - 1] = stopped ? 'stopped' : reason;
  model.lease = null;
}

export function roll(model: Model, reason = 'reset'): void {
  endLease(model, reason);
  Object.assign(model, { generation: model.generation + 1, activeSinceMs: null, activeAtMs: null });
}

/** Lets time pass. A lease postpones the idle reset, but not that of `max_age`. */
export function advance(model: Model, nowMs: number): Model {
  model.clockMs = Math.max(model.clockMs, nowMs);
  const leaseEndMs = model.lease?.expiresAtMs ?? 0;
  const resetAtMs =
    model.activeAtMs === null
      ? Infinity
      : Math.min(Math.max(model.activeAtMs + IDLE_MS, leaseEndMs), model.activeSinceMs + MAX_AGE_MS);
  if (leaseEndMs <= Math.min(model.clockMs, resetAtMs)) endLease(model, 'expired');
  if (resetAtMs <= model.clockMs) roll(model);
  return model;
}

export function renew(model: Model, epoch: number): Answer {
  if (model.lease && epoch === model.leaseEnds.length) {
    const expiresAtMs = Math.min(model.clockMs + model.lease.ttlMs, model.lease.stopByMs ?? Infinity);
    const unchanged = model.lease.expiresAtMs === expiresAtMs;
    model.lease.expiresAtMs = expiresAtMs;
    return { unchanged };
  }
  const ended = model.leaseEnds.length - (model.lease ? 1 : 0);
  const reason = epoch > ended - REMEMBERED_LEASES ? model.leaseEnds[epoch - 1] : 'new_holder';
  return ['expired', 'released'].includes(reason) ? { code: 'LEASE_EXPIRED' } : { code: 'SESSION_TAKEN_OVER', reason };
}

export function acquire(model: Model, { ttlMs, force, exclusive }): Answer {
  if (model.lease && !force) return { code: 'LEASE_HELD' };
  endLease(model, 'new_holder');
  advance(model, model.clockMs);
  model.erased = false;
  model.lease = { ttlMs, exclusive, expiresAtMs: model.clockMs + ttlMs };
  return { epoch: model.leaseEnds.push(null), generation: model.generation };
}

export function release(model: Model, epoch: number): Answer {
  if (!model.lease || epoch !== model.leaseEnds.length) return { unchanged: true };
  endLease(model, 'released');
  advance(model, model.clockMs);
  return {};
}

export function stop(model: Model, graceMs: number, epoch = model.leaseEnds.length): Answer {
  const [{ lease }, stopByMs] = [model, model.clockMs + graceMs];
  if (!lease || epoch !== model.leaseEnds.length || stopByMs >= (lease.stopByMs ?? Infinity))
    return { unchanged: true };
  Object.assign(lease, { stopByMs, expiresAtMs: Math.min(lease.expiresAtMs, stopByMs) });
  return {};
}

export function append(model: Model, { voice, data, key, epoch, expectedSeq }: Append): Answer {
  const earlier = model.events.slice(model.removedThrough).filter((event) => key && event.key === key);
  if (earlier.length > 0) {
    const same = earlier.every((event, index) => event.redacted || event.data === data[index]);
    if (!same || earlier.length !== data.length) return { code: 'IDEMPOTENCY_KEY_REUSED' };
    return { unchanged: true, replayed: true, first_seq: earlier[0].seq, generation: earlier[0].generation };
  }

  if (epoch !== undefined) {
    const renewed = renew(model, epoch);
    if (renewed.code) return renewed;
  } else if (model.lease && voice !== 'system') {
    if (model.lease.exclusive && voice !== 'user') return { code: 'LEASE_HELD' };
    if (voice !== 'runner') endLease(model, voice === 'user' ? 'user_turn' : 'foreign_write');
  }
  const { events, generation, clockMs } = model;
  if ((expectedSeq ?? events.length) !== events.length) return { code: 'SEQ_CONFLICT', last_seq: events.length };

  if (voice !== 'system') Object.assign(model, { activeSinceMs: model.activeSinceMs ?? clockMs, activeAtMs: clockMs });
  model.erased = false;
  for (const each of data) events.push({ seq: events.length + 1, generation, atMs: clockMs, data: each, key });
  return { replayed: false, first_seq: events.length - data.length + 1, generation };
}

export function erase(model: Model): Answer {
  if (model.held) return { code: 'ON_HOLD' };
  if (model.erased) return { unchanged: true };
  Object.assign(model, { erased: true, title: null, shares: {} });
  roll(model, 'erased');
  model.removedThrough = model.erasedThrough = model.events.length;
  return {};
}

export function redact(model: Model, seqs: number[]): Answer {
  if (model.held) return { code: 'ON_HOLD' };
  if (seqs.some((seq) => seq > model.events.length)) return { code: 'INVALID_REQUEST' };
  const going = seqs.filter((seq) => seq > model.removedThrough && !model.events[seq - 1].redacted);
  for (const seq of going) model.events[seq - 1] = { ...model.events[seq - 1], data: 'null', redacted: true };
  return { unchanged: going.length === 0 };
}

/** The last event that is removed, or that the window hides. */
export function goneThrough(model: Model, cutoffMs: number, unit: 'event' | 'generation'): number {
  const ageOf = (event) => (unit === 'event' ? event : model.events.findLast((e) => e.generation === event.generation));
  const expired = model.held ? undefined : model.events.findLast((event) => ageOf(event).atMs < cutoffMs);
  return Math.max(model.removedThrough, expired?.seq ?? 0);
}

/** What a fork or a share takes: the generation of an event, through that event. */
export function excerpt({ events }: Model, throughSeq: number): Model['events'] {
  return events.slice(0, throughSeq).filter(({ generation }) => generation === events[throughSeq - 1]?.generation);
}
