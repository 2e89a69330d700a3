import {
  acquireLease,
  append,
  asOf,
  clearBinding,
  type Decision,
  effectivePolicy,
  erase,
  forgetIfDue,
  isRefusal,
  isRoutine,
  leaseToken,
  type NewEvent,
  open,
  orThrow,
  prune,
  type PruneBoundary,
  putBinding,
  patchSettings,
  putSettings,
  recordDueReset,
  releaseLease,
  renewLease,
  type RequestedSettings,
  type ResetPolicy,
  resetSession,
  type Session,
  setHold,
  type SettingsPatch,
  stopRun,
  unchanged,
} from '#domain';
import { outline } from '#json';

// Given, when, then for the rules. Times are milliseconds since 1970, so the default reset falls at `4 * HOUR_MS`.

interface World {
  session: Session | null;
  resetPolicy: ResetPolicy;
}
type Step = (world: World) => Decision | void;

const identity = { incarnation: 'life-life-01', salt: 'salt' };
const contextAt = (nowMs: number, { resetPolicy }: World) => ({
  nowMs,
  resetPolicy,
  names: { tenant: 'acme', principal: 'ada', ref: 'main' },
  newIdentity: () => identity,
});

export const tokenOf = (epoch: number) => leaseToken(identity as Session['attributes'], epoch);

export function event(type: string, data: unknown = {}, more: Partial<NewEvent> = {}): NewEvent {
  return { type, data: Buffer.from(JSON.stringify(data)), ...more };
}
export const userTurn = event('message', { content: 'Hi' }, { role: 'user' });
export const heartbeat = event('heartbeat', {}, { system: true });

/** The tenant's reset policy from here on. */
export function policy(reset: Partial<ResetPolicy>): Step {
  return (world) => void (world.resetPolicy = effectivePolicy({ reset }, null).reset);
}

export function appends(atMs: number, events: NewEvent | NewEvent[] = userTurn, more = {}): Step {
  return (world) => {
    const opened = open(world.session, contextAt(atMs, world));
    return isRefusal(opened)
      ? opened
      : append(opened, { events: [events].flat(), outline, ...more }, world.resetPolicy, 7);
  };
}

export function configures(atMs: number, settings: RequestedSettings = {}): Step {
  return (world) => putSettings(world.session, { ...contextAt(atMs, world), settings });
}

export function patches(atMs: number, patch: SettingsPatch): Step {
  return (world) => patchSettings(world.session, { ...contextAt(atMs, world), patch });
}

export function stops(atMs: number, graceMs: number, epoch?: number): Step {
  return (world) => stopRun(world.session, { ...contextAt(atMs, world), graceMs, epoch });
}

export function acquires(atMs: number, more = {}): Step {
  const lease = { holder: 'runner', ttlMs: 5_000, force: false, exclusive: false, ...more };
  return (world) => acquireLease(world.session, { ...contextAt(atMs, world), ...lease });
}

export function renews(atMs: number, lease = tokenOf(1)): Step {
  return (world) => renewLease(world.session, { ...contextAt(atMs, world), lease });
}

export function releases(atMs: number, lease = tokenOf(1)): Step {
  return (world) => releaseLease(world.session, { ...contextAt(atMs, world), lease });
}

export function binds(atMs: number, more = {}): Step {
  return (world) => {
    const seen = world.session?.attributes as Session['attributes'];
    return putBinding(world.session, { ...contextAt(atMs, world), provider: 'cli', bindingId: 'b1', seen, ...more });
  };
}

export function unbinds(atMs: number, provider = 'cli'): Step {
  return (world) => clearBinding(world.session, { ...contextAt(atMs, world), provider });
}

export function resets(nowMs: number, keepBindings = false): Step {
  return ({ session }) => resetSession(session, { nowMs, keepBindings });
}

export function erases(nowMs: number, forget = false): Step {
  return ({ session }) => erase(session, { nowMs, forget });
}

export function holds(nowMs: number, reason: string | null = 'litigation'): Step {
  return ({ session }) => setHold(session, { nowMs, hold: reason === null ? null : { reason } });
}

export function sweepsResets(nowMs: number): Step {
  return ({ session }) => recordDueReset(session as Session, nowMs);
}

/** Without a boundary, every event goes. */
export function prunes(nowMs: number, boundary: Partial<PruneBoundary> = {}): Step {
  return ({ session }) =>
    prune(session as Session, { nowMs, boundary: { seen: session as Session, kept: null, ...boundary } });
}

export function forgets(nowMs: number, ledgerTtlDays = 1): Step {
  return ({ session }) => forgetIfDue(session as Session, { nowMs, ledgerTtlDays });
}

/** Every step must be accepted. */
export function given(...steps: Step[]) {
  const world: World = { session: null, resetPolicy: effectivePolicy({}, null).reset };
  const resetReasons: string[] = [];
  for (const step of steps) {
    const decision = step(world);
    if (!decision) continue;
    const { session, facts } = orThrow(decision);
    resetReasons.push(...facts.flatMap((fact) => (fact.fact === 'rolled' ? fact.ended.reason : [])));
    world.session = facts.some(({ fact }) => fact === 'forgotten') ? null : session;
  }
  const session = world.session as Session;
  return {
    session,
    resetReasons,
    /** As a reader finds it, with nothing committed since. */
    readAt: (nowMs: number) => asOf(session, nowMs),
    and: (...more: Step[]) => given(...steps, ...more),
    when: (step: Step) => outcome(step({ ...world }) as Decision, session),
  };
}

function outcome(decision: Decision, before: Session) {
  return {
    refuses(code: string, members = {}) {
      expect(decision).toMatchObject({ code, ...members });
    },
    /** Exactly these, in order, besides the routine ones that are not stored. A string stands for a fact's name. */
    records(...facts: (string | object)[]): Session {
      const change = orThrow(decision);
      expect(change.facts).not.toEqual([]);
      expect(change.facts.filter((fact) => !isRoutine(fact))).toMatchObject(
        facts.map((fact) => (typeof fact === 'string' ? { fact } : fact)),
      );
      return change.session;
    },
    changesNothing() {
      expect(decision).toEqual(unchanged(before));
    },
  };
}

export const rolled = (reason: string, more = {}) => ({ fact: 'rolled', ended: { reason, ...more } });
export const leaseEnded = (reason: string, more = {}) => ({ fact: 'lease_ended', ended: { reason, ...more } });
