import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { ClientBase } from 'pg';
import {
  addressOfSubject,
  type Bus,
  type Logger,
  notices,
  OrderedReader,
  refuseSkips,
  shardSubjects,
  type StoredMessage,
  type Stream,
} from '#broker';
import type { SessionAddress } from '#domain';
import {
  type Checkpoint,
  type DivergenceKind,
  emptyChain,
  isAwaited,
  isIntact,
  laterFormatOf,
  type StandIns,
  storedHash,
} from '#log';
import { setAside } from '../divergences';
import type { CheckpointRow } from '../schema/entities';
import { CHAIN_COLUMNS, chainOf, type ChainRow } from '../session-row';
import { Batch, type Projected } from './batch';
import type { Handovers } from './handovers';
import { describeLaterFormat } from './later-format';
import type { LoggedCommit } from './projector';
import { type Stocktaking, storedCheckpoint } from './stocktaking';
import { CheckpointMoved, storeBatch } from './store-batch';

const IDLE_CHECK_MS = 500;
/** Under load, batches begin up to this far apart. An idle shard's commit, or an awaited one, is stored at once. */
const GATHER_MS = 80;
const MOST_STALLED_CHECKS = 4;
const CACHE_BYTES = 24 * 1024 * 1024;
/** With this much of stand-ins, a batch ends early. */
const MOST_FILLED_BYTES = 8 * 1024 * 1024;
const NOTHING: Projected = { chain: emptyChain(), bytes: 0 };

const LOAD = `
  SELECT session_hash, bytes, ${CHAIN_COLUMNS.join()},
    EXISTS (SELECT FROM divergences v WHERE v.session_hash = given.session_hash) AS aside
  FROM unnest($1::text[]) AS given(session_hash) LEFT JOIN sessions USING (session_hash)`;

type Loaded = { session_hash: string; aside: boolean } & ((ChainRow & { bytes: number }) | { bytes: null });

/** A batch, the commits that the log delivered for it, and the checkpoint after it. */
interface Folded {
  readonly batch: Batch;
  readonly commits: readonly LoggedCommit[];
  readonly to: Checkpoint;
}

/** What the projector leaves to the mender. */
export interface Suspects {
  ofSession(address: SessionAddress): void;
  ofShard(): void;
}

/** Projects one shard from its checkpoint on. After any failure the run is over, and a new one starts afresh. */
export class ShardRun {
  /** When its connection last answered, and so was known to hold the lock. */
  ownedAtMs = performance.now();
  private readonly cache = new LRUCache<string, Projected>({ maxSize: CACHE_BYTES });
  private turn: Promise<unknown> = Promise.resolve();
  private stalledChecks = 0;

  /** `client` holds the shard's lock. */
  constructor(
    private readonly client: ClientBase,
    readonly checkpoint: CheckpointRow,
    private readonly bus: Bus,
    private readonly stream: Stream,
    private readonly standIns: StandIns,
    private readonly stocktaking: Stocktaking,
    private readonly handovers: Handovers,
    private readonly logger: Logger,
  ) {}

  private get shard(): number {
    return this.checkpoint.shard;
  }

  /** Runs until `signal` aborts. */
  async run(signal: AbortSignal, suspects: Suspects): Promise<void> {
    while (!signal.aborted) {
      await this.follow(signal, suspects).catch((error: unknown) => {
        if (!signal.aborted && !(error instanceof CheckpointMoved)) throw error;
      });
      if (signal.aborted) return;
      await this.inTurn(async () => {
        const { checkpoint, suspect } = await this.stocktaking.take(this.client, this.shard);
        if (checkpoint.position !== this.checkpoint.position) throw new CheckpointMoved();
        Object.assign(this.checkpoint, checkpoint);
        if (suspect) suspects.ofShard();
      });
    }
  }

  /** Runs `work` between two batches, on the connection that holds the lock. */
  inTurn<T>(work: (client: ClientBase) => Promise<T>): Promise<T> {
    const done = this.turn.then(() => work(this.client));
    this.turn = done.catch(() => undefined);
    return done;
  }

  setAside(address: SessionAddress, kind: DivergenceKind, attempt: string | null): Promise<void> {
    return this.inTurn(async (client) => {
      await setAside(client, this.shard, address, kind, attempt);
      this.cache.delete(address.sessionHash);
      this.bus.notify(notices.setAside, address.sessionHash);
    });
  }

  /** Ends with `CheckpointMoved` when a writer has fenced the checkpoint. */
  private async follow(signal: AbortSignal, suspects: Suspects): Promise<void> {
    const reader = await OrderedReader.open(this.bus, this.stream, this.checkpoint.position, isAwaited);
    const close = () => reader.close();
    signal.addEventListener('abort', close);
    const awaited = this.bus.subscribe(notices.awaited(this.shard), () => reader.deliverNow());
    try {
      for (let gatherUntilMs = 0; !signal.aborted;) {
        const messages = await reader.next(IDLE_CHECK_MS, gatherUntilMs);
        gatherUntilMs = performance.now() + GATHER_MS;
        const stopAt = messages.findIndex(({ bytes }) => laterFormatOf(bytes) !== null);
        const [unreadable] = stopAt < 0 ? [] : messages.splice(stopAt);
        await this.inTurn(async () => {
          const startedAtMs = performance.now();
          if (messages.length === 0 && !unreadable) await this.checkWhileIdle(suspects);
          while (messages.length > 0) {
            await this.store(await this.fold(messages), suspects);
          }
          this.ownedAtMs = startedAtMs;
        });
        if (unreadable) return await this.stopBefore(unreadable, signal);
      }
    } finally {
      signal.removeEventListener('abort', close);
      awaited.unsubscribe();
      this.handovers.give(this.shard, null);
      close();
    }
  }

  /** To pass over a later release's commit would lose it. Its session alone can be erased, which lets the shard go on. */
  private async stopBefore({ subject, position, bytes }: StoredMessage, signal: AbortSignal): Promise<void> {
    const address = addressOfSubject(subject);
    if (address) await this.setAside(address, 'broken', null);
    const fields = { shard: this.shard, subject, position };
    this.logger.error(fields, await describeLaterFormat(this.bus, this.shard, bytes));
    while (!signal.aborted && (await this.stream.at(position))) {
      await this.inTurn(() => this.checkCheckpoint());
      await sleep(IDLE_CHECK_MS);
    }
  }

  /** Takes the batch's messages out of the list. */
  private async fold(messages: StoredMessage[]): Promise<Folded> {
    this.stalledChecks = 0;
    // Only a rebuild expects holes, and nothing is purged during one.
    await refuseSkips(this.stream, this.checkpoint.position, messages, this.checkpoint.rebuild_until);
    const addressed = messages.flatMap((message) => {
      const address = addressOfSubject(message.subject);
      return address ? { message, address } : [];
    });
    const known = await this.load(new Set(addressed.map(({ address }) => address.sessionHash)));

    const batch = new Batch(this.shard);
    const commits: LoggedCommit[] = [];
    let filledBytes = 0;
    for (const { message, address } of addressed) {
      const before = known.get(address.sessionHash) ?? NOTHING;
      const missedAfter = batch.missedAfter(message, address, before);
      if (missedAfter !== null) {
        for await (const standIn of this.standIns.before(address, message, missedAfter)) {
          batch.add(standIn, address, before);
          if ((filledBytes += standIn.bytes.length) < MOST_FILLED_BYTES) continue;
          messages.splice(0, messages.indexOf(message));
          return { batch, commits, to: { position: message.position - 1, hash: null } };
        }
      }
      const commit = batch.add(message, address, before);
      if (commit) commits.push({ address, position: message.position, commit });
    }
    const last = messages.splice(0).at(-1) as StoredMessage;
    return { batch, commits, to: { position: last.position, hash: storedHash(last.bytes) } };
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

    for (const row of (await this.client.query<Loaded>(LOAD, [missing])).rows) {
      const projected = row.bytes === null ? NOTHING : { chain: chainOf(row), bytes: row.bytes };
      known.set(row.session_hash, { ...projected, setAside: row.aside });
    }
    return known;
  }

  private async store({ batch, commits, to }: Folded, suspects: Suspects): Promise<void> {
    const { bus } = this;
    // First, so that no writer hears that its commit is projected before it hears that it was left out.
    for (const sessionHash of batch.setAside.keys()) bus.notify(notices.setAside, sessionHash);
    for (const [sessionHash, projected] of await storeBatch(this.client, batch, { from: this.checkpoint, to })) {
      const labels = Object.entries(projected.chain.session?.attributes.labels ?? {}).flat();
      this.cache.set(sessionHash, projected, { size: labels.reduce((size, text) => size + 2 * text.length, 2048) });
    }
    this.handovers.give(this.shard, { from: this.checkpoint.position, to: to.position, commits });
    Object.assign(this.checkpoint, to);
    bus.notify(notices.projected(this.shard), String(to.position));
    if (batch.deletions.length > 0) bus.notify(notices.deletionsDue);

    for (const address of batch.setAside.values()) {
      this.cache.delete(address.sessionHash);
      suspects.ofSession(address);
    }
    if (to.position <= this.checkpoint.rebuild_until) return;
    for (const { address, chain } of batch.sessions.values()) if (!isIntact(chain)) suspects.ofSession(address);
  }

  private async checkCheckpoint(): Promise<void> {
    const startedAtMs = performance.now();
    const stored = await storedCheckpoint(this.client, this.shard);
    if (stored?.position !== this.checkpoint.position || stored.fence !== this.checkpoint.fence) {
      throw new CheckpointMoved();
    }
    this.ownedAtMs = startedAtMs;
  }

  /** Silence may mean that all is done, but also a reset projection, a log that has shrunk, or a dead consumer. */
  private async checkWhileIdle(suspects: Suspects): Promise<void> {
    await this.checkCheckpoint();
    const { position } = this.checkpoint;
    const end = await this.stream.lastPosition();
    if (end === position) return;
    if (end < position) throw new CheckpointMoved();

    if (!(await this.stream.next(shardSubjects(this.shard), position))) {
      // The log's last messages have been removed, so no delivery will ever bring the checkpoint to its end.
      await this.store({ batch: new Batch(this.shard), commits: [], to: { position: end, hash: null } }, suspects);
    } else if (++this.stalledChecks >= MOST_STALLED_CHECKS) {
      throw new Error('The consumer has stopped delivering.');
    }
  }
}
