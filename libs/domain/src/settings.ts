import type { SessionNames } from './address';
import { type Change, type Decision, record, roll, unchanged } from './change';
import { begin, replan } from './deadlines';
import { unscheduled } from './facts';
import { limits } from './limits';
import { haveSameMembers } from './names';
import { asParent } from './parent';
import { checkResetOverrides, type ResetOverrides, type ResetPolicy } from './policy';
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
  /** The session that the settings name as the parent, if there is one. */
  readonly parent?: Session | null;
}

export interface RequestedSettings extends Partial<SessionSettings> {
  readonly start_known?: boolean;
  readonly parent?: string;
}

/** RFC 7396: null removes a member. */
export interface SettingsPatch {
  readonly title?: string | null;
  readonly labels?: Readonly<Record<string, string | null>> | null;
  readonly reset?: { readonly [Member in keyof ResetOverrides]?: ResetOverrides[Member] | null } | null;
}

/**
 * Begins a commit on the session, or creates it with `settings`. `path` is where the request has their reset overrides, or null
 * if they are not the caller's, and so not to be refused.
 */
export function open(
  session: Session | null,
  command: Moment & Origin,
  settings: RequestedSettings = {},
  path: string | null = 'create.reset',
): Decision {
  if (session) return begin(session, command.nowMs);

  const { title = null, labels = {}, reset = {}, start_known: startKnown = true } = settings;
  const refusal = path === null ? null : checkResetOverrides(command.resetPolicy, reset, path);
  if (refusal) return refusal;
  const parent = settings.parent === undefined ? null : asParent(command.parent ?? null);
  if (parent && isRefusal(parent)) return parent;

  const { nowMs, names } = command;
  const created: Session = {
    attributes: {
      tenant: names.tenant,
      principal: names.principal,
      ref: names.ref,
      ...command.newIdentity(),
      createdAtMs: nowMs,
      startKnown,
      title,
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
      redaction: null,
      parent,
      cascade: null,
      fork: null,
      forkingAtMs: null,
      shareLinks: [],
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
  const opened = open(session, command, command.settings, 'reset');
  if (isRefusal(opened) || !session) return opened;

  const { attributes } = session;
  const { title = attributes.title, labels = {}, reset = {}, start_known, parent } = command.settings;
  if (start_known !== undefined && start_known !== attributes.startKnown) {
    return invalid('start_known can only be set when the session is created.');
  }
  if (parent !== undefined && parent !== attributes.parent?.ref) {
    return invalid('parent can only be set when the session is created.');
  }
  return (
    checkResetOverrides(command.resetPolicy, reset, 'reset') ??
    configure(session, reopen(opened), { title, labels, reset }, command.resetPolicy)
  );
}

export function patchSettings(session: Session | null, command: Moment & { readonly patch: SettingsPatch }): Decision {
  if (!session) return noSuchSession;
  // A title that was made from its messages must not bring an erased session back.
  if (session.attributes.erased) return { code: 'NOT_FOUND', detail: 'The session was erased.' };

  const [{ attributes }, { patch, resetPolicy }] = [session, command];
  const { title = attributes.title } = patch;
  const [labels, reset] = [merge(attributes.labels, patch.labels), merge(attributes.reset, patch.reset)];
  if (Object.keys(labels).length > limits.labels) return invalid(`A session may have ${limits.labels} labels.`);
  // The tenant may have tightened its limits since, which is no reason to refuse a new title.
  const refusal = patch.reset === undefined ? null : checkResetOverrides(resetPolicy, reset, 'reset');
  return refusal ?? configure(session, begin(session, command.nowMs), { title, labels, reset }, resetPolicy);
}

function merge<Members extends object>(members: Members, patch: object | null | undefined): Members {
  const removed = new Set(Object.entries(patch ?? {}).flatMap(([name, value]) => (value === null ? name : [])));
  const merged = patch === null ? [] : Object.entries({ ...members, ...patch });
  return Object.fromEntries(merged.filter(([name]) => !removed.has(name))) as Members;
}

function configure(session: Session, change: Change, settings: SessionSettings, resetPolicy: ResetPolicy): Change {
  const { title, labels, reset } = session.attributes;
  const same =
    title === settings.title && haveSameMembers(labels, settings.labels) && haveSameMembers(reset, settings.reset);
  const planned = replan(same ? change : record(change, { fact: 'configured', settings }), resetPolicy);
  return planned.facts.length > 0 ? planned : unchanged(session);
}

export function resetSession(session: Session | null, command: { nowMs: number; keepBindings: boolean }): Decision {
  return session ? roll(begin(session, command.nowMs), 'manual', command.keepBindings) : noSuchSession;
}
