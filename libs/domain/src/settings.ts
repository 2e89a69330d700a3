import type { SessionNames } from './address';
import { type Change, type Decision, record, roll, unchanged } from './change';
import { begin, replan } from './deadlines';
import { unscheduled } from './facts';
import { haveSameMembers } from './names';
import { checkResetOverrides, type ResetPolicy } from './policy';
import { invalid, isRefusal, noSuchSession } from './refusal';
import type { Session, SessionSettings } from './session';

/** What every command brings along, so that no rule needs a clock or a look-up. */
export interface Moment {
  readonly nowMs: number;
  readonly resetPolicy: ResetPolicy;
}

/** For commands that create the session if there is none. */
export interface Origin {
  readonly names: SessionNames;
  readonly newIdentity: () => { readonly incarnation: string; readonly salt: string };
}

export interface RequestedSettings extends Partial<SessionSettings> {
  readonly start_known?: boolean;
}

/** Begins a commit on the session, or creates it with `settings`. */
export function open(
  session: Session | null,
  command: Moment & Origin,
  settings: RequestedSettings = {},
  path = 'create.reset',
): Decision {
  if (session) return begin(session, command.nowMs);

  const { labels = {}, reset = {}, start_known: startKnown = true } = settings;
  const refusal = checkResetOverrides(command.resetPolicy, reset, path);
  if (refusal) return refusal;

  const { nowMs, names } = command;
  const created: Session = {
    attributes: {
      tenant: names.tenant,
      principal: names.principal,
      ref: names.ref,
      ...command.newIdentity(),
      createdAtMs: nowMs,
      startKnown,
      labels,
      reset,
      generationStart: { firstSeq: 1, atMs: nowMs, reason: null },
      lease: null,
      leaseEpoch: 0,
      endedLeases: [],
      bindings: {},
      hold: null,
      removed: { throughSeq: 0, erasedThroughSeq: 0, atMs: null, firstCommit: 1 },
      oldest: null,
      erasure: null,
      erased: false,
    },
    counters: {
      commit: 1,
      atMs: nowMs,
      lastSeq: 0,
      nonce: 0,
      lastEventAtMs: null,
      generation: 1,
      firstActiveAtMs: null,
      lastActiveAtMs: null,
      leaseExpiresAtMs: null,
      ...unscheduled,
    },
  };
  return { session: created, facts: [{ fact: 'created' }] };
}

/** An erased session is listed again once its owner writes to it. */
export function reopen(change: Change): Change {
  return change.session.attributes.erased ? record(change, { fact: 'reopened' }) : change;
}

export function putSettings(
  session: Session | null,
  command: Moment & Origin & { readonly settings: RequestedSettings },
): Decision {
  const { labels = {}, reset = {}, start_known } = command.settings;
  const opened = open(session, command, command.settings, 'reset');
  if (isRefusal(opened) || !session) return opened;

  if (start_known !== undefined && start_known !== session.attributes.startKnown) {
    return invalid('start_known can only be set when the session is created.');
  }
  const same = haveSameMembers(labels, session.attributes.labels) && haveSameMembers(reset, session.attributes.reset);
  const configured = same
    ? reopen(opened)
    : record(reopen(opened), { fact: 'configured', settings: { labels, reset } });
  const planned = checkResetOverrides(command.resetPolicy, reset, 'reset') ?? replan(configured, command.resetPolicy);
  return isRefusal(planned) || planned.facts.length > 0 ? planned : unchanged(session);
}

export function resetSession(session: Session | null, command: { nowMs: number; keepBindings: boolean }): Decision {
  return session ? roll(begin(session, command.nowMs), 'manual', command.keepBindings) : noSuchSession;
}
