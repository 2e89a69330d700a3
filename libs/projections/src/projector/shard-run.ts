import { LRUCache } from 'lru-cache';
import type { ClientBase } from 'pg';
import {
  addressOfSubject,
  type Checkpoint,
  diverged,
  emptyChain,
  Feed,
  isAwaited,
  type Log,
  type Logger,
  notices,
  reaches,
  shardSubjects,
  storedHash,
  type StoredMessage,
  type Stream,
} from '#log';
import type { CheckpointRow } from '../schema/entities';
import { CHAIN_COLUMNS, chainOf, type ChainRow } from '../session-row';
import { Batch, type Projected } from './batch';
import { CheckpointMoved, storeBatch } from './store-batch';

const IDLE_CHECK_MS = 500;
/** Under load, batches begin up to this far apart. An idle shard's commit, or an awaited one, is stored at once. */
const GATHER_MS = 80;
const MOST_STALLED_CHECKS = 4;
const CACHE_BYTES = 24 * 1024 * 1024;
const NOTHING: Projected = { chain: emptyChain(), bytes: 0 };

/** Projects one shard from its checkpoint on. After any failure the run is over, and a new one starts afresh. */
export class ShardRun {
  private readonly stream: Stream;
  private readonly cache = new LRUCache<string, Projected>({ maxSize: CACHE_BYTES });
  private position = 0;
  private rebuildUntil = 0;
  private stalledChecks = 0;

  /** `client` holds the shard's lock. */
  constructor(
    private readonly client: ClientBase,
    private readonly log: Log,
    private readonly shard: number,
    private readonly logger: Logger,
  ) {
    this.stream = log.stream(shard);
  }

  /** Runs until `signal` aborts, or with `untilPosition` until the checkpoint gets there. */
  async run(signal: AbortSignal, untilPosition = Infinity): Promise<void> {
    await this.loadCheckpoint();
    const feed = await Feed.open(this.log.bus, this.stream, this.position, isAwaited);
    const close = () => feed.close();
    signal.addEventListener('abort', close);
    try {
      for (let gatherUntilMs = 0; !signal.aborted && this.position < untilPosition;) {
        const messages = await feed.next(IDLE_CHECK_MS, gatherUntilMs);
        gatherUntilMs = performance.now() + GATHER_MS;
        // The messages are handed on, not kept: see `storeBatch`.
        const step = await this.fold(messages.splice(0));
        await (step ? this.store(step.batch, step.to) : this.checkWhileIdle());
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      signal.removeEventListener('abort', close);
      close();
    }
  }

  private async loadCheckpoint(): Promise<void> {
    const begin = 'INSERT INTO checkpoints VALUES ($1, 0, NULL, $2) ON CONFLICT DO NOTHING';
    if (!(await this.storedCheckpoint()))
      await this.client.query(begin, [this.shard, await this.stream.lastPosition()]);
    const checkpoint = await this.storedCheckpoint();
    if (!checkpoint) throw new CheckpointMoved();
    if (!(await reaches(this.stream, checkpoint))) {
      this.log.bus.notify(notices.recheckLog);
      throw diverged(this.shard);
    }
    [this.position, this.rebuildUntil] = [checkpoint.position, checkpoint.rebuild_until];
  }

  private async storedCheckpoint(): Promise<CheckpointRow | undefined> {
    return (await this.client.query<CheckpointRow>('SELECT * FROM checkpoints WHERE shard = $1', [this.shard])).rows[0];
  }

  /** The batch that the messages make, and the checkpoint after it. Null if there are none. */
  private async fold(messages: StoredMessage[]): Promise<{ batch: Batch; to: Checkpoint } | null> {
    const last = messages.at(-1);
    if (!last) return null;
    this.stalledChecks = 0;
    await this.refuseSkips(messages);
    const addressed = messages.flatMap((message) => {
      const address = addressOfSubject(message.subject);
      return address ? { message, address } : [];
    });
    const known = await this.load(new Set(addressed.map(({ address }) => address.sessionHash)));

    const batch = new Batch(this.shard);
    for (const { message, address } of addressed)
      batch.add(message, address, known.get(address.sessionHash) ?? NOTHING);
    for (const { subject, position } of batch.undecodable) {
      this.logger.error({ subject, position }, 'A commit cannot be decoded, so its session is unknown');
    }
    return { batch, to: { position: last.position, hash: storedHash(last.bytes) } };
  }

  /** Some servers skip messages after a purge. Only a rebuild expects holes, and nothing is purged during one. */
  private async refuseSkips(messages: StoredMessage[]): Promise<void> {
    let previous = this.position;
    for (const { position } of messages) {
      if (position > previous + 1 && position > this.rebuildUntil) {
        const next = await this.stream.next(shardSubjects(this.shard), previous);
        if (next && next.position < position) throw new Error(`The consumer skipped position ${next.position}.`);
      }
      previous = position;
    }
  }

  private async load(sessionHashes: Set<string>): Promise<Map<string, Projected>> {
    const known = new Map<string, Projected>();
    const missing: string[] = [];
    for (const sessionHash of sessionHashes) {
      const cached = this.cache.get(sessionHash);
      if (cached) known.set(sessionHash, cached);
      else missing.push(sessionHash);
    }
    if (missing.length === 0) return known;

    const { rows } = await this.client.query<ChainRow & { session_hash: string; bytes: number }>(
      `SELECT session_hash, bytes, ${CHAIN_COLUMNS.join()} FROM sessions WHERE session_hash = ANY($1)`,
      [missing],
    );
    for (const row of rows) known.set(row.session_hash, { chain: chainOf(row), bytes: row.bytes });
    return known;
  }

  private async store(batch: Batch, to: Checkpoint): Promise<void> {
    for (const [sessionHash, projected] of await storeBatch(this.client, batch, this.position, to)) {
      const labels = Object.entries(projected.chain.session?.profile.labels ?? {}).flat();
      this.cache.set(sessionHash, projected, { size: labels.reduce((size, text) => size + 2 * text.length, 2048) });
    }
    this.position = to.position;
    this.log.bus.notify(notices.projected(this.shard), String(to.position));
    if (batch.disposals.length > 0) this.log.bus.notify(notices.disposalsDue);
  }

  /** Silence may mean that all is done, but also a reset projection, a log that has shrunk, or a dead consumer. */
  private async checkWhileIdle(): Promise<void> {
    if ((await this.storedCheckpoint())?.position !== this.position) throw new CheckpointMoved();
    const end = await this.stream.lastPosition();
    if (end === this.position) return;
    if (end < this.position) throw diverged(this.shard);

    if (!(await this.stream.next(shardSubjects(this.shard), this.position))) {
      // The log's last messages have been removed, so no delivery will ever bring the checkpoint to its end.
      await this.store(new Batch(this.shard), { position: end, hash: null });
    } else if (++this.stalledChecks >= MOST_STALLED_CHECKS) {
      throw new Error('The consumer has stopped delivering.');
    }
  }
}
