import { Injectable } from '@nestjs/common';
import {
  addressOfSubject,
  Bus,
  notices,
  ownerSubjects,
  sessionSubject,
  shardOf,
  Shards,
  type StoredMessage,
  type Stream,
  type Subscription,
  tenantSubjects,
} from '#broker';
import {
  limits,
  Outage,
  type OwnerAddress,
  type Session,
  type SessionAddress,
  type SessionKey,
  type TenantAddress,
  type TenantKey,
} from '#domain';
import { Shares } from '#shares';
import { Commit, NO_HASH } from './commit';
import { Diverged } from './divergence';
import { type SessionMessage, type StandInKey, StandIns } from './stand-ins';

/** A session's latest state, and what the next commit must build on. */
export interface Head {
  /** 0 when the subject is empty. */
  readonly position: number;
  readonly hash: string;
  /** What a commit builds on that replaces the last. */
  readonly previousHash: string;
  readonly snapshotPosition: number;
  readonly session: Session | null;
}

export interface Located {
  readonly shard: number;
  readonly stream: Stream;
  readonly subject: string;
}

/** A tenant, or with `ownerHash` one of its principals. */
export interface Writers extends TenantAddress {
  readonly ownerHash?: string;
}

const MOST_LOAD_ATTEMPTS = 3;
const MOST_COUNTED = 500;
/** Each may bring 7 MiB, and NATS drops a connection for which more than 128 MiB are waiting. */
const MOST_FETCHES_AT_ONCE = 12;

/** The shards' streams, addressed by session. */
@Injectable()
export class Log {
  readonly standIns: StandIns;
  /** By shard, so that one without a leader holds up no other. */
  private readonly fetches = new Map<number, Shares>();

  constructor(
    private readonly bus: Bus,
    private readonly shards: Shards,
  ) {
    this.standIns = new StandIns(shards);
  }

  shardOf(address: SessionAddress): number {
    return shardOf(address, this.shards.streams.length);
  }

  locate(address: SessionAddress): Located {
    const shard = this.shardOf(address);
    return { shard, stream: this.shards.stream(shard), subject: sessionSubject('log', shard, address) };
  }

  /**
   * Two reads at most, whatever the session's length. `known` saves the second if it has the same snapshot. It cannot
   * tell that the log has lost the session's latest commits: `Heads` can.
   */
  async head(address: SessionAddress, known?: Head): Promise<Head> {
    const { stream, subject } = this.locate(address);
    for (let attempt = 0; attempt < MOST_LOAD_ATTEMPTS; attempt++) {
      const last = await this.fetch(address, () => stream.last(subject));
      if (!last) return { position: 0, hash: NO_HASH, previousHash: NO_HASH, snapshotPosition: 0, session: null };
      const commit = Commit.tryDecode(last.bytes);
      if (!commit || commit.isMidCopy) break;

      const { position } = last;
      const { hash, previousHash, counters } = commit;
      if (commit.isTombstone) return { position, hash, previousHash, snapshotPosition: 0, session: null };
      const snapshotPosition = commit.snapshotPosition || position;
      const attributes =
        commit.attributes ??
        (known?.snapshotPosition === snapshotPosition
          ? known.session?.attributes
          : (await this.commitAt(address, snapshotPosition))?.attributes);
      if (attributes) return { position, hash, previousHash, snapshotPosition, session: { attributes, counters } };
      // A prune took the snapshot between the two reads. It left a newer one.
    }
    throw new Diverged();
  }

  /** Null if the commit has been removed. */
  async commitAt(address: SessionAddress, position: number): Promise<Commit | null> {
    const { stream, subject } = this.locate(address);
    const message = await this.fetch(address, () => stream.at(position));
    if (message?.subject !== subject) return null;
    const commit = Commit.tryDecode(message.bytes);
    if (!commit) throw new Diverged();
    return commit;
  }

  /** The commit that was found at `position`, or its stand-in. */
  async commitOrStandIn(key: StandInKey, position: number): Promise<Commit | null> {
    const commit = await this.commitAt(key, position);
    return commit?.counters.commit === key.commit ? commit : this.standIns.get(key);
  }

  /** `afterCommit` is as for `StandIns.fill`. */
  walk(key: SessionKey, afterPosition: number, afterCommit: number | null): AsyncGenerator<SessionMessage> {
    return this.standIns.fill(key, this.messagesAfter(key, afterPosition), afterCommit);
  }

  /** The position of the session's first message after this one, if there is any. */
  async positionAfter(address: SessionAddress, position: number): Promise<number | undefined> {
    const { stream, subject } = this.locate(address);
    return (await this.fetch(address, () => stream.next(subject, position)))?.position;
  }

  /** Whether a tenant, or one of its principals, has a message in a shard after a position. */
  async hasAfter(of: Writers, shard: number, afterPosition: number): Promise<boolean> {
    const { tenantHash, ownerHash } = of;
    const subjects = ownerHash ? ownerSubjects(shard, { tenantHash, ownerHash }) : tenantSubjects(shard, of);
    return (
      (await this.fetchFrom(shard, tenantHash, () => this.shards.stream(shard).next(subjects, afterPosition))) !== null
    );
  }

  /** How many messages a tenant has in a shard after a position. They have to be fetched, so it gives up early. */
  async countAfter(tenant: TenantKey, shard: number, afterPosition: number): Promise<number> {
    let [count, bytes] = [0, 0];
    for await (const message of this.shards.stream(shard).walk(tenantSubjects(shard, tenant), afterPosition)) {
      bytes += message.bytes.length;
      if (++count >= MOST_COUNTED || bytes >= limits.pageBytes) break;
    }
    return count;
  }

  /** Each commit as it is stored. Delivery is best effort: the listener must check the chain for gaps. */
  watch(address: SessionAddress, onCommit: (position: number, bytes: Buffer) => void): Subscription {
    return this.bus.subscribe(sessionSubject('live', '*', address), (bytes, { headers }) =>
      onCommit(Number(headers?.last('Nats-Sequence')), bytes),
    );
  }

  /** Has the session's two copies compared, and mended if they differ. */
  suspect(address: SessionAddress): void {
    const { shard, subject } = this.locate(address);
    this.bus.notify(notices.suspect(shard), subject);
  }

  async sessionsOf(owner: OwnerAddress): Promise<SessionAddress[]> {
    const subjects = await Promise.all(
      this.shards.streams.map((stream, shard) => stream.subjects(ownerSubjects(shard, owner))),
    );
    return subjects.flat().flatMap((subject) => addressOfSubject(subject) ?? []);
  }

  private async *messagesAfter(key: SessionKey, afterPosition: number): AsyncGenerator<StoredMessage> {
    const { stream, subject } = this.locate(key);
    const after = (position: number) => this.fetch(key, () => stream.next(subject, position));
    for (let message = await after(afterPosition); message; message = await after(message.position)) yield message;
  }

  private fetch(address: SessionAddress, get: () => Promise<StoredMessage | null>): Promise<StoredMessage | null> {
    return this.fetchFrom(this.shardOf(address), address.tenantHash, get);
  }

  private fetchFrom(shard: number, tenantHash: string, get: () => Promise<StoredMessage | null>) {
    let fetches = this.fetches.get(shard);
    if (!fetches) {
      const refusal = () => new Outage('Too many reads are waiting for the log.');
      this.fetches.set(shard, (fetches = new Shares({ capacity: MOST_FETCHES_AT_ONCE, refusal })));
    }
    return fetches.run(tenantHash, get);
  }
}
