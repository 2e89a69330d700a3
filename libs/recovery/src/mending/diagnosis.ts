import type { Attributes } from '#domain';
import type { LoggedSession, Placed, StoredSession } from './copies';
import { Seals } from './seals';

/** The session's retained commits in order, as the two copies together have them. Empty if there is no session. */
export interface Truth {
  readonly history: readonly Placed[];
  /** The start of that history, as far as the log ends with it. */
  readonly inLog: readonly Placed[];
}

export type Diagnosis = { readonly problem: string } & (
  | ({ readonly kind: 'lost' | 'resurrected' | 'misprojected' } & Truth)
  /** The log lacks the session's tombstone. */
  | { readonly kind: 'resurrected'; readonly history: null }
  | { readonly kind: 'forked' | 'broken' }
);

/** A session that is sound has a truth too, from which its rows can be written again. */
export type Verdict = Diagnosis | ({ readonly kind: 'sound' } & Truth);

const NO_SESSION: Truth = { history: [], inLog: [] };

/**
 * Compares a session's two copies. Commits are known by their hashes, so the copies together may have a chain that
 * neither has alone. What only one of them has is taken for lost by the other, unless a record says that it was
 * removed: a later commit, a tombstone, a deletion, or the note that the store which has it is an older one.
 */
export function diagnose(logged: LoggedSession, stored: StoredSession): Verdict {
  const { proves } = new Seals([...stored.commits, ...logged.commits]);
  return diagnoseProven(
    { ...logged, commits: logged.commits.filter(proves) },
    { ...stored, commits: stored.commits.filter(proves) },
  );
}

function diagnoseProven(logged: LoggedSession, stored: StoredSession): Verdict {
  const endedAt = Math.max(logged.tombstone, stored.forgottenAt);
  const inLog = logged.commits.filter(({ position }) => position > endedAt);
  const hasRows = stored.row !== null || stored.commits.length > 0;
  const storedThrough = stored.commits.at(-1)?.position ?? 0;
  const rowsEnded = hasRows && (storedThrough < endedAt || missedItsEnd(inLog, stored, storedThrough));
  const rows = rowsEnded ? [] : stored.commits;
  const row = rowsEnded ? null : stored.row;

  const neverProjected = stored.divergence !== null && stored.divergence !== 'resurrected';
  const cameBack = !hasRows && !neverProjected && logged.end > endedAt && logged.end <= (stored.logKeptThrough ?? 0);
  if (cameBack || (!row && rows.length === 0 && logged.end > logged.tombstone && logged.end <= endedAt)) {
    return { kind: 'resurrected', history: null, problem: 'it was forgotten, but the log has it again' };
  }

  const tip = tipOf(inLog, rows);
  const knownThrough = Math.max(endedAt, rows.at(-1)?.position ?? 0, tip?.position ?? 0);
  const unread = logged.undecodable.find(({ position }) => position > knownThrough);
  if (unread) {
    const why = unread.laterFormat ? `is of the later format ${unread.laterFormat}` : 'cannot be decoded';
    return { kind: 'broken', problem: `its last commit ${why}, and Postgres does not have it` };
  }
  if (!tip && (row || inLog.length > 0)) return { kind: 'broken', problem: 'neither copy has its last commit' };

  const traced = tip ? trace(tip, [...rows, ...inLog]) : { history: [], attributes: null };
  if ('lacks' in traced)
    return { kind: 'broken', problem: `its chain is broken at commit ${traced.lacks} in both copies` };
  const { history, attributes } = traced;
  if (tip && row && row.attributes?.incarnation === attributes?.incarnation && row.commit > tip.commit) {
    return { kind: 'broken', problem: `neither copy has its commit ${row.commit}` };
  }

  const current = withoutReplaced(history);
  const truth = tip ? { history, inLog: runOf(history, current(inLog), logged) } : NO_SESSION;
  const stray = attributes && strayOf(truth, attributes, current(inLog), current(rows), stored.logKeptThrough === 0);
  if (stray)
    return { kind: 'forked', problem: `the log and Postgres have two histories of it, at commit ${stray.commit}` };

  if (truth.inLog.length < history.length) {
    const has = new Set(inLog.map(({ hash }) => hash));
    const lost = history.find(({ hash }) => !has.has(hash));
    const problem = lost ? `the log lacks commit ${lost.commit}, which Postgres has` : 'the log has it out of order';
    return { kind: 'lost', ...truth, problem };
  }
  if (tip && logged.endsInRot)
    return { kind: 'broken', problem: 'NATS cannot read its last commit, and Postgres does not have it' };
  return judgeRows(truth, logged, stored, rowsEnded);
}

/** Postgres is an older copy, and the log has since forgotten the incarnation that it has. */
function missedItsEnd(inLog: readonly Placed[], stored: StoredSession, storedThrough: number): boolean {
  if (storedThrough >= stored.missedThrough) return false;
  const last = inLog.at(-1);
  if (!last) return true;
  return (
    last.incarnation !== null &&
    last.incarnation !== stored.row?.attributes?.incarnation &&
    !stored.commits.some(({ hash }) => hash === last.hash)
  );
}

/** The session's last commit: the last that is new to Postgres, or else Postgres's own. */
function tipOf(inLog: readonly Placed[], rows: readonly Placed[]): Placed | undefined {
  const last = rows.at(-1);
  const hashes = new Set(rows.map(({ hash }) => hash));
  const isLater = ({ position, incarnation, commit }: Placed) =>
    !last || position > last.position || (incarnation === last.incarnation && commit > last.commit);
  return inLog.findLast((each) => !each.isMidCopy && !hashes.has(each.hash) && isLater(each)) ?? last;
}

/** Follows the hashes back from the last commit to the first that is retained. */
function trace(tip: Placed, all: readonly Placed[]): { history: Placed[]; attributes: Attributes } | { lacks: number } {
  const byHash = new Map(all.map((each) => [each.hash, each]));
  const history: Placed[] = [];
  let attributes: Attributes | null = null;
  for (let each: Placed | undefined = tip; each; each = byHash.get(each.previousHash)) {
    history.push(each);
    attributes ??= each.attributes;
    if (attributes && each.commit <= attributes.removed.firstCommit) return { history: history.reverse(), attributes };
  }
  return { lacks: tip.commit - history.length };
}

/** Leaves out each renewal that another has replaced in the history. */
function withoutReplaced(history: readonly Placed[]): (commits: readonly Placed[]) => Placed[] {
  const renewals = new Map(history.filter((each) => each.renewalOnly).map((each) => [each.previousHash, each.hash]));
  return (commits) =>
    commits.filter(
      ({ renewalOnly, previousHash, hash }) => !renewalOnly || (renewals.get(previousHash) ?? hash) === hash,
    );
}

/** The log's last messages, if they are the start of the history. Else none: it then has to be written out whole. */
function runOf(history: readonly Placed[], inLog: readonly Placed[], logged: LoggedSession): Placed[] {
  const start = inLog.findLastIndex(({ hash }) => hash === history[0]?.hash);
  const run = start < 0 ? [] : inLog.slice(start);
  const [first, last] = [run[0], run.at(-1)];
  if (!first || !last || run.some(({ hash }, index) => hash !== history[index]?.hash)) return [];
  if (logged.undecodable.some(({ position }) => position > first.position)) return [];
  if (run.length < history.length) return run;

  // What a writer goes by lies outside the hash.
  const snapshot = run.findLast(({ attributes }) => attributes);
  return !last.isMidCopy && (last.snapshotPosition || last.position) === snapshot?.position ? run : [];
}

/** A commit that is not of the history, and that no record accounts for. */
function strayOf(
  truth: Truth,
  attributes: Attributes,
  inLog: readonly Placed[],
  rows: readonly Placed[],
  reused: boolean,
) {
  const hashes = new Set(truth.history.map(({ hash }) => hash));
  // A mend that wrote the history out whole had found that all before it was superseded.
  const [first] = truth.inLog;
  const supersededBefore = first?.isCopy && truth.inLog.length === truth.history.length ? first.position : 0;
  const isStray = ({ hash, position, incarnation, commit }: Placed, otherIncarnationsToo: boolean) => {
    if (hashes.has(hash) || position < supersededBefore) return false;
    return (incarnation ?? attributes.incarnation) === attributes.incarnation
      ? incarnation !== null && commit >= attributes.removed.firstCommit
      : otherIncarnationsToo;
  };
  // An earlier incarnation in the log is what an older store has, unless somebody has written to that store since.
  return rows.find((each) => isStray(each, true)) ?? inLog.find((each) => isStray(each, reused));
}

/** The log ends with the whole history. */
function judgeRows(truth: Truth, logged: LoggedSession, stored: StoredSession, rowsEnded: boolean): Verdict {
  const misprojected = (problem: string) => ({ kind: 'misprojected' as const, ...truth, problem });
  if (rowsEnded) {
    const onItsWay = logged.tombstone > stored.checkpoint;
    return onItsWay ? { kind: 'sound', ...truth } : misprojected('Postgres has it as it was before it was forgotten');
  }

  const positions = new Map(stored.commits.map(({ hash, position }) => [hash, position]));
  for (const { hash, position, commit, fillsHole } of truth.inLog) {
    const storedAt = positions.get(hash);
    if (storedAt === undefined && position <= stored.checkpoint) return misprojected(`Postgres lacks commit ${commit}`);
    if ((storedAt ?? position) !== position && !fillsHole)
      return misprojected(`Postgres has commit ${commit} at the wrong position`);
  }
  const { isOutdated } = new Seals(stored.commits);
  if (stored.commits.some(isOutdated)) return misprojected('Postgres has events again that were redacted');
  // A rebuild begins a pruned session in mid-chain, and has it whole only when it gets to the prune.
  const unfinished = stored.row?.intact === false && logged.end > stored.checkpoint;
  if (stored.edit && !unfinished) return misprojected(`in Postgres, ${stored.edit}`);

  const keptFrom = stored.commits[0]?.position ?? Math.min(stored.checkpoint + 1, truth.inLog[0]?.position ?? Infinity);
  const first = Math.min(logged.commits[0]?.position ?? Infinity, logged.undecodable[0]?.position ?? Infinity);
  if (Math.min(first, logged.tombstone || Infinity) < keptFrom && !stored.hasDeletion) {
    return { kind: 'resurrected', ...truth, problem: 'the log has commits again that were removed' };
  }
  if (truth.inLog.some(isOutdated) && !stored.hasDeletion)
    return { kind: 'resurrected', ...truth, problem: 'the log has events again that were redacted' };
  return { kind: 'sound', ...truth };
}
