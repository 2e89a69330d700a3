import { Injectable } from '@nestjs/common';
import { BUCKET_TRUST_MS, Bus, notices, shardOfNotice } from '#broker';
import { limits, type Place, type SessionKey, visible } from '#domain';
import { awaitingMend, type Chain, type DivergenceKind, emptyChain, Log, RemovalWatermarks } from '#log';
import { Database, type Scope } from '../database';
import { CHAIN_COLUMNS, chainOf, type ChainRow } from '../session-row';
import { History } from './history';
import { fetchingAsNeeded, LogTail } from './log-tail';
import { ProjectedHistory } from './projected-history';
import { type ProjectedEnd, readOn } from './unprojected';

type Found = (ChainRow | Record<keyof ChainRow, null>) & {
  checkpoint: number | null;
  missed: boolean | null;
  divergence: DivergenceKind | null;
  nonce: number | null;
};

/** What the projection has of a session, in one round trip. */
interface Opening extends ProjectedEnd {
  readonly place: Place | null;
}

type ReceiptsRow = { position: number; commit: number; receipts: Buffer };

const OPENING = `
  SELECT ${CHAIN_COLUMNS.join()}, (SELECT position FROM checkpoints WHERE shard = $1) AS checkpoint,
    (SELECT missed_through > 0 FROM checkpoints WHERE shard = $1) AS missed,
    (SELECT kind FROM divergences WHERE session_hash = $2) AS divergence,
    (SELECT mark FROM commits WHERE session_hash = $2 AND last_seq >= $3 AND events > 0 AND $3 > 0 ORDER BY last_seq LIMIT 1) AS nonce
  FROM (SELECT) one LEFT JOIN sessions ON session_hash = $2`;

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
  ) {
    bus.subscribe(notices.projected('*'), (position, { subject }) =>
      this.checkpoints.set(shardOfNotice(subject), Number(position)),
    );
  }

  /**
   * `history` is null if there is no such session. It sees every write that was answered before this call.
   * `work` may be cut off at a call of `history`, and run again. `nonceSeq` saves a round trip for work that will
   * ask for that event's nonce.
   */
  read<T>(key: SessionKey, work: (history: History | null, chain: Chain) => Promise<T> | T, nonceSeq = 0): Promise<T> {
    const shard = this.log.shardOf(key);
    const readWith = (tail: LogTail) =>
      this.open(key, nonceSeq, async (scope, opening) => {
        this.checkpoints.set(shard, opening.checkpoint);
        const unprojected = readOn(tail, opening);
        const { chain, startedOver } = unprojected;
        if (!chain.session || !visible(chain.session)) return work(null, { ...chain, session: null });

        const { firstCommit } = chain.session.attributes.removed;
        const hasRows = opening.chain.commit >= firstCommit && !startedOver;
        const rows = hasRows ? new ProjectedHistory(scope, key.sessionHash, firstCommit, opening.place) : null;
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
    return this.open(key, 0, async ({ client }, { chain }) => {
      const query = { name: 'receipts', text: RECEIPTS, values: [key.sessionHash] };
      return { chain, rows: (await client.query<ReceiptsRow>(query)).rows };
    });
  }

  private open<T>(key: SessionKey, seq: number, work: (scope: Scope, opening: Opening) => Promise<T>): Promise<T> {
    const query = { name: 'opening', text: OPENING, args: [this.log.shardOf(key), key.sessionHash, seq] };
    return this.database.asOwnerAfter<Found, T>(key, query, (scope, [found]) =>
      work(scope, {
        chain: !found || found.position === null ? emptyChain() : chainOf(found),
        checkpoint: found?.checkpoint ?? 0,
        missed: found?.missed ?? false,
        divergence: found?.divergence ?? null,
        place: found?.nonce ? { seq, nonce: found.nonce } : null,
      }),
    );
  }
}
