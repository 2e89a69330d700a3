import type { EventFilter } from '#contracts';
import type { EndedGeneration, EndedLease, Order, Place, EventRange } from '#domain';
import { LessThan, MoreThan, MoreThanOrEqual } from 'typeorm';
import { GenerationRow, LeaseRow } from '../schema/entities';
import type { Scope } from '../scopes';
import { REDACTION_TAG, tagOf } from '../tags';
import { asBytes, queryWithBytes } from './query-with-bytes';

/** A commit that holds events, without its bytes. */
export interface EventCommit {
  readonly commit: number;
  readonly firstSeq: number;
  readonly atMs: number;
  readonly nonce: number;
  readonly generation: number;
}

export interface CommitQuery extends EventRange {
  readonly order: Order;
  readonly filter: EventFilter | null;
  /** No further commit is fetched once those before it hold this many events. */
  readonly events: number;
  /** Nor once they hold this many bytes. */
  readonly bytes: number;
  /** Nor once there are this many. By default, as many as `events`. */
  readonly commits?: number;
}

/** What was fetched along with the session's row, on a guess at what the read would ask. */
export interface Fetched {
  /** One event's nonce. */
  readonly place: Place | null;
  /** The first commits that this query gives. */
  readonly query: CommitQuery | null;
  readonly commits: Buffer[];
}

/** Nothing of a caller's is in the text: only numbers, and a hash in base64url. A migration defines the functions. */
export function commitsIn(sessionHash: string, query: CommitQuery): string {
  const { fromSeq, toSeq, order, filter, events, bytes, commits = events } = query;
  const tags = (kind: 'type' | 'id', values: readonly string[] | undefined) =>
    values ? `'{${values.map((value) => tagOf(kind, value)).join()}}'` : 'NULL';
  const args = [
    `'${sessionHash}'`,
    fromSeq,
    toSeq,
    tags('type', filter?.types),
    tags('id', filter?.ids),
    events,
    bytes,
    commits,
  ];
  return `SELECT commits_${order}(${args.join()})`;
}

/** Queries that agree in this give the same commits, as far as both go. */
const beginningOf = ({ order, filter, fromSeq, toSeq }: CommitQuery) =>
  JSON.stringify([order, filter, order === 'asc' ? fromSeq : toSeq]);

const FIRST_EVENT_COMMIT = `
  SELECT commit, last_seq - events + 1 AS "firstSeq", at AS "atMs", mark AS nonce, generation FROM commits
  WHERE session_hash = $1 AND last_seq >= $2 AND events > 0 AND at >= $3 ORDER BY last_seq LIMIT 1`;

const FIRST_COMMIT_SINCE = `
  SELECT commit FROM commits WHERE session_hash = $1 AND last_seq = $2 AND events = 0 AND at >= $3 ORDER BY commit LIMIT 1`;

const REDACTIONS = `
  SELECT bytes FROM commits WHERE session_hash = $1 AND commit > $2 AND events = 0 AND ${REDACTION_TAG} = ANY(tags)
  ORDER BY last_seq, commit LIMIT $3`;

const FIRST_BLOB = `
  SELECT id FROM blob_names WHERE session_hash = $1 AND id >= $2 AND seq BETWEEN $3 AND $4 AND seq <> ALL($5)
  ORDER BY id LIMIT 1`;

/** What Postgres has of one session's history. */
export class ProjectedHistory {
  private isGuessUsed = false;

  constructor(
    private readonly scope: Scope,
    private readonly sessionHash: string,
    /** Rows of earlier commits may still be there, if the projector has not yet met the record of their removal. */
    private readonly firstCommit: number,
    private readonly fetched: Fetched,
  ) {}

  get place(): Place | null {
    return this.fetched.place;
  }

  /** The first commits that the query gives. Some may follow that lie beyond its range. */
  async commits(query: CommitQuery): Promise<Buffer[]> {
    const { query: guess, commits } = this.fetched;
    if (guess && !this.isGuessUsed && beginningOf(guess) === beginningOf(query)) {
      this.isGuessUsed = true;
      // To have found nothing is an answer too, if the guess has looked far enough.
      if (commits.length > 0 || (query.order === 'asc' && query.toSeq <= guess.toSeq)) return commits.splice(0);
    }
    return (await queryWithBytes(this.scope.client, asBytes(commitsIn(this.sessionHash, query)))).bytes;
  }

  async firstEventCommit(fromSeq: number, sinceMs: number): Promise<EventCommit | undefined> {
    const values = [this.sessionHash, fromSeq, sinceMs];
    return (await this.scope.client.query<EventCommit>({ name: 'first-event', text: FIRST_EVENT_COMMIT, values }))
      .rows[0];
  }

  /** The first commit without events that follows event `seq`, from `sinceMs` on. */
  async firstCommitAfter(seq: number, sinceMs: number): Promise<number | undefined> {
    const { rows } = await this.scope.client.query<{ commit: number }>(FIRST_COMMIT_SINCE, [
      this.sessionHash,
      seq,
      sinceMs,
    ]);
    return rows[0]?.commit;
  }

  /** The commits that record one. */
  async redactions(afterCommit: number, limit: number): Promise<Buffer[]> {
    const values = [this.sessionHash, Math.max(afterCommit, this.firstCommit - 1), limit];
    return (await this.scope.client.query<{ bytes: Buffer }>(REDACTIONS, values)).rows.map(({ bytes }) => bytes);
  }

  async firstBlob(fromId: string, { fromSeq, toSeq }: EventRange, except: number[]): Promise<string | undefined> {
    const values = [this.sessionHash, fromId, fromSeq, toSeq, except];
    return (await this.scope.client.query<{ id: string }>(FIRST_BLOB, values)).rows[0]?.id;
  }

  async generations(after: number, take: number): Promise<EndedGeneration[]> {
    const rows = await this.scope.manager.find(GenerationRow, {
      where: { ...this.retained(), generation: MoreThan(after) },
      order: { generation: 'ASC' },
      take,
    });
    return rows.map((row) => ({
      generation: row.generation,
      firstSeq: row.first_seq,
      lastSeq: row.last_seq,
      startedAtMs: row.started_at,
      endedAtMs: row.ended_at,
      reason: row.reason,
    }));
  }

  async leases(before: number, take: number): Promise<EndedLease[]> {
    const rows = await this.scope.manager.find(LeaseRow, {
      where: { ...this.retained(), epoch: LessThan(before) },
      order: { epoch: 'DESC' },
      take,
    });
    return rows.map(({ epoch, holder, started_at, ended_at, reason }) => ({
      epoch,
      holder,
      acquiredAtMs: started_at,
      endedAtMs: ended_at,
      reason,
    }));
  }

  private retained() {
    return { session_hash: this.sessionHash, commit: MoreThanOrEqual(this.firstCommit) };
  }
}
