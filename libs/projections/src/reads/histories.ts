import { limits, type Place, type SessionKey } from '#domain';
import { type Chain, damaged, emptyChain, isWhole, type Log } from '#log';
import type { Database, Scope } from '../database';
import { CHAIN_COLUMNS, chainOf, type ChainRow } from '../session-row';
import { History } from './history';
import { ProjectedHistory } from './projected-history';
import { readUnprojected } from './unprojected';

type Found = (ChainRow | Record<keyof ChainRow, null>) & { checkpoint: number | null; mark: number | null };

/** What the projection has of a session, in one round trip. */
interface Opening {
  readonly chain: Chain;
  readonly checkpoint: number;
  readonly place: Place | null;
}

const OPENING = `
  SELECT ${CHAIN_COLUMNS.join()}, (SELECT position FROM checkpoints WHERE shard = $1) AS checkpoint,
    (SELECT mark FROM commits WHERE session_hash = $2 AND last_seq >= $3 AND events > 0 AND $3 > 0 ORDER BY last_seq LIMIT 1)
  FROM (SELECT) one LEFT JOIN sessions ON session_hash = $2`;

const RECEIPTS = `
  SELECT position, receipts FROM (
    SELECT last_seq, position, receipts FROM commits WHERE session_hash = $1 AND events > 0
    ORDER BY last_seq DESC LIMIT ${limits.rememberedAppends}
  ) latest WHERE receipts IS NOT NULL ORDER BY last_seq`;

/** A read whose snapshot of Postgres is from before a forgetting has this long to meet the tombstone in the log. */
export const TOMBSTONE_STAYS_MS = 900;

/** Postgres's rows were right, but a removal overtook the walk that went on from them. */
class Overtaken extends Error {}

/** The only way to read a session's events, and it takes an authorized key. */
export class Histories {
  constructor(
    private readonly database: Database,
    private readonly log: Log,
  ) {}

  /**
   * `history` is null if there is no such session. It sees every write that was answered before this call.
   * `markedSeq` saves a round trip for work that will ask for that event's mark.
   */
  async read<T>(
    key: SessionKey,
    work: (history: History | null, chain: Chain) => Promise<T> | T,
    markedSeq = 0,
  ): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      const startedAtMs = performance.now();
      const outcome = await this.open(key, markedSeq, async (scope, { chain: projected, checkpoint, place }) => {
        const unprojected = await readUnprojected(this.log, key, projected, checkpoint);
        const { chain, startedOver } = unprojected;
        if (!isWhole(chain)) return new Overtaken();
        if (!chain.session) return work(null, chain);
        const slow = performance.now() - startedAtMs >= TOMBSTONE_STAYS_MS;
        if (slow && (await this.log.head(key)).session?.profile.life !== chain.session.profile.life)
          return new Overtaken();

        const { firstCommit } = chain.session.profile.removed;
        const hasRows = projected.commit >= firstCommit && !startedOver;
        const rows = hasRows ? new ProjectedHistory(scope, key.sessionHash, firstCommit, place) : null;
        return work(new History(this.log, key, chain.session, rows, unprojected, Date.now()), chain);
      });
      if (!(outcome instanceof Overtaken)) return outcome;
      if (attempt === 2) throw damaged();
    }
  }

  /** The receipts of the latest projected appends, oldest first, and how far the projection has come. */
  projectedReceipts(key: SessionKey): Promise<{ chain: Chain; rows: { position: number; receipts: Buffer }[] }> {
    return this.open(key, 0, async ({ client }, { chain }) => {
      const query = { name: 'receipts', text: RECEIPTS, values: [key.sessionHash] };
      return { chain, rows: (await client.query<{ position: number; receipts: Buffer }>(query)).rows };
    });
  }

  private open<T>(key: SessionKey, seq: number, work: (scope: Scope, opening: Opening) => Promise<T>): Promise<T> {
    const query = { name: 'opening', text: OPENING, args: [this.log.shardOf(key), key.sessionHash, seq] };
    return this.database.asOwnerAfter<Found, T>(key, query, (scope, [found]) =>
      work(scope, {
        chain: !found || found.position === null ? emptyChain() : chainOf(found),
        checkpoint: found?.checkpoint ?? 0,
        place: found?.mark ? { seq, mark: found.mark } : null,
      }),
    );
  }
}
