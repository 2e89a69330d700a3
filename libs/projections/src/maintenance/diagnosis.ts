import type { SessionNames } from '#domain';
import { isWhole } from '#log';
import type { LoggedSession, Placements } from './logged-session';
import type { StoredSession } from './stored-session';

export type Diagnosis = { readonly problem: string } & (
  | /** The log lacks commits that Postgres has: those after this one, or with 0, any. */
    { readonly kind: 'lost'; readonly keptThrough: number }
    /** The log lacks the tombstone of a session that was forgotten. */
  | { readonly kind: 'resurrected' }
  /** The log is sound, and Postgres differs from it. */
  | { readonly kind: 'misprojected' }
  /** Each has commits that the other lacks, so that one of them has to lose. */
  | { readonly kind: 'forked' }
  /** Neither has the whole chain. */
  | { readonly kind: 'broken' }
);

export interface Finding {
  /** Null if no commit that names the session can be read. */
  readonly session: SessionNames | null;
  readonly subject: string;
  readonly kind: Diagnosis['kind'];
  readonly problem: string;
}

export const isRepairable = ({ kind }: Finding) => kind === 'lost' || kind === 'resurrected';

/** Postgres should have the log's commits up to `projectedThrough`, a position. Null if all is well. */
export function diagnose(logged: LoggedSession, stored: StoredSession, projectedThrough: number): Diagnosis | null {
  const forgotten = stored.forgottenAtMs !== null && stored.forgottenAtMs >= logged.lastAtMs;
  const { logIsOutlived, rowsAreOutlived } = compareLives(logged, stored);
  if (logged.commits.size > 0 && forgotten && (!stored.row || logIsOutlived)) {
    return { kind: 'resurrected', problem: 'it was forgotten, but the log has it again' };
  }
  if (rowsAreOutlived) {
    const since = logged.commits.values().next().value?.position ?? logged.chain.position;
    return since > projectedThrough
      ? null
      : { kind: 'misprojected', problem: 'Postgres has it as it was before it was forgotten' };
  }

  const inLog = logIsOutlived ? (new Map() as Placements) : logged.commits;
  const keptByLog = logIsOutlived ? 0 : (logged.profile?.removed.firstCommit ?? 0);
  const firstKept = Math.max(keptByLog, stored.profile?.removed.firstCommit ?? 0);
  const onlyIn = (side: Placements, other: Placements) =>
    [...side].flatMap(([hash, placed]) => (placed.commit >= firstKept && !other.has(hash) ? placed : []));
  const [lost] = onlyIn(stored.commits, inLog);
  const unprojected = onlyIn(inLog, stored.commits).find(({ position }) => position <= projectedThrough);

  if (lost) {
    const problem = `the log lacks commit ${lost.commit}, which Postgres has`;
    if (unprojected) return { kind: 'forked', problem: `${problem}, and Postgres lacks commit ${unprojected.commit}` };
    if (stored.undecodable > 0) return { kind: 'forked', problem: `${problem}, but in Postgres ${stored.edit}` };
    const onlyTheTail = !logIsOutlived && lost.commit > logged.chain.commit && logged.undecodable.length === 0;
    return { kind: 'lost', problem, keptThrough: onlyTheTail ? logged.chain.commit : 0 };
  }
  if (!isWhole(logged.chain)) {
    return { kind: 'broken', problem: `its chain is broken at commit ${logged.chain.brokenThrough}, in Postgres too` };
  }

  const moved = [...stored.commits].find(
    ([hash, { position }]) => (inLog.get(hash)?.position ?? position) !== position,
  );
  const problem =
    (unprojected && `it lacks commit ${unprojected.commit}`) ??
    (moved && `commits.position of commit ${moved[1].commit} is not where the log has it`) ??
    stored.edit;
  return problem ? { kind: 'misprojected', problem: `in Postgres, ${problem}` } : null;
}

/** A ref that was forgotten starts a new life, and the two sides may be in different ones. */
function compareLives(logged: LoggedSession, { profile }: StoredSession) {
  const endsInTombstone = logged.chain.position > 0 && logged.chain.commit === 0 && isWhole(logged.chain);
  const differ =
    profile !== null && (endsInTombstone || (logged.profile !== null && logged.profile.life !== profile.life));
  const logIsOutlived = differ && logged.lastAtMs <= profile.createdAtMs;
  return { logIsOutlived, rowsAreOutlived: differ && !logIsOutlived };
}
