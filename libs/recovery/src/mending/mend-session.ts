import type { SessionAddress } from '#domain';
import type { DivergenceKind, Log } from '#log';
import type { LoggedSession, StoredSession } from './copies';
import { diagnose, type Diagnosis, type Verdict } from './diagnosis';
import { readLogged } from './logged-session';
import { appendTombstone, Overtaken, republish, type Republishing } from './republish';

const MOST_TURNS = 8;

/** Where a session lies in a log that is sound. */
export interface LogSpan {
  /** The positions of its first retained commit, or null if it has none, and of its subject's last message. */
  readonly first: number | null;
  readonly last: number;
  /** The last message before those that is to be destroyed, and the last tombstone. 0 if there is none. */
  readonly leftover: number;
  readonly tombstone: number;
}

/** What a mend needs of the projection. */
export interface MendedRows {
  read(address: SessionAddress): Promise<StoredSession>;
  /** Returns the attempt, which alone may then change the session's rows. */
  setAside(address: SessionAddress, kind: DivergenceKind): Promise<string>;
  /** Replaces the session's rows with the projection of the span. */
  rewrite(address: SessionAddress, span: LogSpan, attempt: string): Promise<void>;
  /** Gives the session back to the projector, unless that has passed over a message that came after `last`. */
  release(address: SessionAddress, last: number): Promise<boolean>;
}

export interface Comparison {
  readonly logged: LoggedSession;
  readonly stored: StoredSession;
  readonly verdict: Verdict;
}

export interface Outcome {
  /** Null if it was only set aside as a precaution. */
  readonly diagnosis: Diagnosis | null;
  /** How many commits were put back into the log. */
  readonly commits: number;
}

export async function compare(log: Log, rows: Pick<MendedRows, 'read'>, address: SessionAddress): Promise<Comparison> {
  // Postgres first: whatever it has, the log had before.
  const stored = await rows.read(address);
  const logged = await readLogged(log, address);
  return { logged, stored, verdict: diagnose(logged, stored) };
}

/**
 * Brings a session's two copies to agree, or leaves it set aside if neither has it whole. Null if it was sound. The
 * log is completed first, and the rows are then written from the log, so it can be cut off and repeated at any step.
 */
export async function mendSession(
  context: Republishing,
  rows: MendedRows,
  address: SessionAddress,
): Promise<Outcome | null> {
  let { stored, verdict } = await compare(context.log, rows, address);
  if (verdict.kind === 'sound' && !stored.divergence) return null;

  let outcome: Outcome = { diagnosis: null, commits: 0 };
  for (let turn = 0; turn < MOST_TURNS; turn++) {
    let logged: LoggedSession;
    const { kind } = verdict;
    const attempt = await rows.setAside(address, kind === 'sound' ? 'misprojected' : kind);
    // Only now do the rows hold still. Before, a session that was being forgotten could look like one that is lost.
    ({ logged, stored, verdict } = await compare(context.log, rows, address));
    if (verdict.kind !== kind) continue;
    if (verdict.kind !== 'sound') outcome = { ...outcome, diagnosis: verdict };
    if (!('history' in verdict)) return outcome;

    let span: Pick<LogSpan, 'first' | 'last'> = { first: null, last: logged.end };
    let { tombstone } = logged;
    if (verdict.history === null) {
      tombstone = await appendTombstone(context, address, logged);
      span = { first: null, last: tombstone };
      outcome = { ...outcome, commits: outcome.commits + 1 };
    } else if (verdict.history.length > 0) {
      span = await republish(context, address, logged, verdict);
      outcome = { ...outcome, commits: outcome.commits + verdict.history.length - verdict.inLog.length };
    }

    const before = [...logged.commits, ...logged.undecodable].filter(({ position }) => position < (span.first ?? 0));
    const leftover = before.reduce((last, { position }) => Math.max(last, position), 0);
    await rows.rewrite(address, { ...span, leftover: leftover > tombstone ? leftover : 0, tombstone }, attempt);
    if (await rows.release(address, span.last)) return outcome;
  }
  throw new Overtaken();
}
