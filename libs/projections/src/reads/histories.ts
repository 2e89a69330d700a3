import { Injectable } from '@nestjs/common';
import { BUCKET_TRUST_MS, Bus, notices, shardOfNotice } from '#broker';
import { limits, type SessionKey, visible } from '#domain';
import { awaitingMend, type Chain, type DivergenceKind, emptyChain, Log, RemovalWatermarks } from '#log';
import { Database } from '../database';
import type { Scope } from '../scopes';
import { DecodedStates, STATE_TEXTS } from './decoded-states';
import { History } from './history';
import { fetchingAsNeeded, LogTail } from './log-tail';
import { type CommitQuery, commitsIn, type Fetched, ProjectedHistory } from './projected-history';
import { type ProjectedEnd, readOn } from './unprojected';

/** The values of `OPENING`. Those from `position` on are null if the session has no row. */
type Found = [
  checkpoint: number | null,
  missed: boolean | null,
  divergence: DivergenceKind | null,
  nonce: number | null,
  position: number | null,
  hash: string,
  commit: number,
  brokenThrough: number,
  current: boolean,
  profile: string | null,
  progress: string | null,
];

/** What the projection has of a session, in one round trip. */
interface Opening extends ProjectedEnd {
  readonly fetched: Fetched;
}

/** What a read will probably ask for. A right guess saves it a round trip, and a wrong one changes no answer. */
export interface Guess {
  /** The event whose nonce it needs. */
  readonly nonceSeq?: number;
  /** Its range may reach past the session's end. Going backwards, it is then moved to that end. */
  readonly commits?: CommitQuery;
}

type ReceiptsRow = { position: number; commit: number; receipts: Buffer };

const OPENING = `
  SELECT c.position, c.missed_through > 0, (SELECT kind FROM divergences WHERE session_hash = $2),
    (SELECT mark FROM commits WHERE session_hash = $2 AND last_seq >= $3 AND events > 0 AND $3 > 0 ORDER BY last_seq LIMIT 1),
    s.position, s.hash, commit, broken_through, current, ${STATE_TEXTS}
  FROM (SELECT) one LEFT JOIN checkpoints c ON c.shard = $1 LEFT JOIN sessions s ON session_hash = $2`;

const RECEIPTS = `
  SELECT position, commit, receipts FROM (
    SELECT last_seq, position, commit, receipts FROM commits WHERE session_hash = $1 AND events > 0
    ORDER BY last_seq DESC LIMIT ${limits.rememberedAppends}
  ) latest WHERE receipts IS NOT NULL ORDER BY last_seq`;

/** From its removal watermark to its destruction. By then, every reader that can miss the tombstone knows of that. */
export const TOMBSTONE_STAYS_MS = 1.5 * BUCKET_TRUST_MS;

/** The only way to read a session's events, and it takes an authorized key. */
@Injectable()
export class Histories {
  /** By shard, as last announced or read. */
  private readonly checkpoints = new Map<number, number>();

  constructor(
    bus: Bus,
    private readonly database: Database,
    private readonly log: Log,
    private readonly watermarks: RemovalWatermarks,
    private readonly states: DecodedStates,
  ) {
    bus.subscribe(notices.projected('*'), (position, { subject }) =>
      this.checkpoints.set(shardOfNotice(subject), Number(position)),
    );
  }

  /**
   * `history` is null if there is no such session. It sees every write that was answered before this call.
   * `work` may be cut off at a call of `history`, and run again.
   */
  read<T>(
    key: SessionKey,
    work: (history: History | null, chain: Chain) => Promise<T> | T,
    guess: Guess = {},
  ): Promise<T> {
    const shard = this.log.shardOf(key);
    const readWith = (tail: LogTail) =>
      this.open(key, guess, async (scope, opening) => {
        this.checkpoints.set(shard, opening.checkpoint);
        const unprojected = readOn(tail, opening);
        const { chain, startedOver } = unprojected;
        if (!chain.session || !visible(chain.session)) return work(null, { ...chain, session: null });

        const { firstCommit } = chain.session.attributes.removed;
        const hasRows = opening.chain.commit >= firstCommit && !startedOver;
        const rows = hasRows ? new ProjectedHistory(scope, key.sessionHash, firstCommit, opening.fetched) : null;
        return work(new History(tail, key, chain.session, rows, unprojected, Date.now()), chain);
      });
    // A removal that overtakes a read looks like damage too, and is gone at the next try.
    const attempt = async () => {
      const tail = new LogTail(this.log, this.watermarks, key);
      const checkpoint = this.checkpoints.get(shard);
      if (checkpoint !== undefined) await tail.guess(checkpoint);
      return fetchingAsNeeded(() => readWith(tail));
    };
    return awaitingMend(attempt, () => this.log.suspect(key));
  }

  /** The receipts of the latest projected appends, oldest first, and how far the projection has come. */
  projectedReceipts(key: SessionKey): Promise<{ chain: Chain; rows: ReceiptsRow[] }> {
    return this.open(key, {}, async ({ client }, { chain }) => {
      const query = { name: 'receipts', text: RECEIPTS, values: [key.sessionHash] };
      return { chain, rows: (await client.query<ReceiptsRow>(query)).rows };
    });
  }

  private open<T>(key: SessionKey, guess: Guess, work: (scope: Scope, opening: Opening) => Promise<T>): Promise<T> {
    const { nonceSeq: seq = 0, commits: query } = guess;
    const first = {
      prepared: [{ name: 'opening', text: OPENING, args: [this.log.shardOf(key), key.sessionHash, seq] }],
      selectBytes: query && commitsIn(key.sessionHash, query),
    };
    return this.database.asOwnerAfter(key, first, (scope, { rows, bytes }) => {
      const [checkpoint, missed, divergence, nonce, ...row] = rows[0]?.[0] as Found;
      const [position, hash, commit, brokenThrough, current, profile, progress] = row;
      const session = current ? this.states.of(key, key.sessionHash, profile, progress) : null;
      const lastSeq = session?.counters.lastSeq ?? 0;
      return work(scope, {
        chain: position === null ? emptyChain() : { position, hash, commit, session, brokenThrough },
        checkpoint: checkpoint ?? 0,
        missed: missed ?? false,
        divergence,
        fetched: {
          place: nonce ? { seq, nonce } : null,
          query: query ? { ...query, toSeq: Math.min(query.toSeq, lastSeq) } : null,
          commits: bytes,
        },
      });
    });
  }
}
