import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Bus, notices } from '#broker';
import type { SessionAddress } from '#domain';
import { parseJson } from '#json';
import { FairCache } from '#shares';
import { awaitingMend, BeyondMending, Diverged, isBeyondMending } from './divergence';
import { type Head, Log } from './log';
import { type ProjectedHead, Witness } from './witness';
import { Unconfirmed, WriteGuard } from './write-guard';

const soundShardNotice = z.object({ shard: z.number(), except: z.array(z.string()) });

/** Every session of the shard was found sound since the broker last started, but for those with these hashes. */
export type SoundShard = z.output<typeof soundShardNotice>;

interface Entry {
  head: Head;
  connectionEpoch: number;
  /** When Postgres was last asked about the session. */
  askedAtMs: number;
}

const CACHE_BYTES = 48 * 1024 * 1024;
/** A log can lose commits without a reconnect, as when a damaged replica becomes the leader. */
const ASK_AGAIN_MS = 30_000;
/** How long a session that is known to be sound waits for a Postgres that hangs. */
const PATIENCE_MS = 2000;

/**
 * Sessions' latest states. The log alone cannot tell that it has lost a session's last commits, so a head is held
 * against the session's row before it is used. With Postgres down, only those are given that were found sound
 * before, by this process or by the survey of their shard.
 */
@Injectable()
export class Heads {
  private readonly entries = new FairCache<Entry>(CACHE_BYTES);
  private readonly soundShards = new Map<number, { connectionEpoch: number; except: Set<string> }>();

  constructor(
    bus: Bus,
    private readonly log: Log,
    private readonly guard: WriteGuard,
    private readonly postgres: Witness,
  ) {
    bus.subscribe(notices.setAside, (sessionHash) => this.distrust(sessionHash.toString()));
    bus.subscribe(notices.sound, (text) => {
      const { shard, except } = soundShardNotice.parse(parseJson(text));
      this.soundShards.set(shard, { connectionEpoch: guard.connectionEpoch, except: new Set(except) });
    });
  }

  /** It may be stale, so it may lead only to a conditional write. */
  cached({ sessionHash }: SessionAddress): Head | undefined {
    const entry = this.entry(sessionHash);
    return entry && isRecent(entry) ? entry.head : undefined;
  }

  /** False once the session has been set aside, or is not known here. */
  isKnownSound({ sessionHash }: SessionAddress): boolean {
    return this.entry(sessionHash) !== undefined;
  }

  load(address: SessionAddress): Promise<Head> {
    return awaitingMend(
      () => this.loadOnce(address),
      () => {
        this.distrust(address.sessionHash);
        this.log.suspect(address);
      },
    );
  }

  /** Takes in a head that follows one from here. */
  advance(address: SessionAddress, head: Head, connectionEpoch: number): Head {
    const entry = this.entries.get(address.sessionHash);
    if (entry?.connectionEpoch === connectionEpoch) this.keep(address, { ...entry, head });
    return head;
  }

  private async loadOnce(address: SessionAddress): Promise<Head> {
    const { sessionHash } = address;
    const { connectionEpoch } = this.guard;
    const shard = this.log.shardOf(address);
    await this.guard.confirm(shard);

    const known = this.entry(sessionHash);
    if (known && isRecent(known)) {
      const head = await this.log.head(address, known.head);
      if (head.position >= known.head.position) return this.advance(address, head, connectionEpoch);
    }

    // Postgres first: whatever it has, the log had before.
    const askedAtMs = performance.now();
    const projected = await this.ask(address, shard, known !== undefined);
    if (isBeyondMending(projected?.divergence ?? null)) throw new BeyondMending();
    if (projected?.divergence) throw new Diverged();
    const head = await this.log.head(address);
    if (projected) {
      if (!agrees(projected, head)) throw new Diverged();
      this.guard.noteCheckpoint(shard, projected.checkpoint);
    } else if (head.position < (known?.head.position ?? 0)) {
      // Only a session that was forgotten steps back, and only Postgres could say so.
      if (!agrees(await this.mustAsk(address, shard), head)) throw new Diverged();
    }
    if ((head.session || !projected) && !(await this.hasEveryCommit(address, head))) throw new Diverged();
    this.keep(address, { head, connectionEpoch, askedAtMs });
    return head;
  }

  /** Null if Postgres does not answer, and the session is known to be sound. */
  private async ask(address: SessionAddress, shard: number, known: boolean): Promise<ProjectedHead | null> {
    const soundShard = this.soundShards.get(shard);
    const sound =
      soundShard?.connectionEpoch === this.guard.connectionEpoch && !soundShard.except.has(address.sessionHash);
    if (!known && !sound) return this.mustAsk(address, shard);
    if (!this.postgres.reachable) return null;
    return Promise.race([this.mustAsk(address, shard).catch(() => null), sleep(PATIENCE_MS, null)]);
  }

  private mustAsk(address: SessionAddress, shard: number): Promise<ProjectedHead> {
    return this.postgres
      .projectedHead(address, shard)
      .catch((cause: unknown) => Promise.reject(new Unconfirmed(cause)));
  }

  /** NATS answers for a last message that it finds damaged as if the subject were empty, but still counts it. */
  private async hasEveryCommit(address: SessionAddress, { position, session }: Head): Promise<boolean> {
    const { stream, subject } = this.log.locate(address);
    const retained = session ? session.counters.commit - session.attributes.removed.firstCommit + 1 : 0;
    if (position === 0) return (await stream.countMessages(subject)) === 0;
    if (!session || retained <= 1) return true;
    // In this order, since a stand-in is stored before its original is deleted.
    const lacking = retained - (await stream.countMessages(subject));
    const { incarnation, redaction, removed } = session.attributes;
    const standIns = lacking > 0 && redaction ? await this.log.standIns.list(address) : [];
    return (
      standIns.filter((key) => key.incarnation === incarnation && key.commit >= removed.firstCommit).length >= lacking
    );
  }

  private distrust(sessionHash: string): void {
    this.entries.delete(sessionHash);
    for (const { except } of this.soundShards.values()) except.add(sessionHash);
  }

  private entry(sessionHash: string): Entry | undefined {
    const entry = this.entries.get(sessionHash);
    return entry?.connectionEpoch === this.guard.connectionEpoch ? entry : undefined;
  }

  private keep({ tenantHash, sessionHash }: SessionAddress, entry: Entry): void {
    const kept = this.entries.get(sessionHash);
    if (kept && kept.head.session?.attributes === entry.head.session?.attributes) Object.assign(kept, entry);
    else this.entries.set(tenantHash, sessionHash, entry, 1024 + 2 * JSON.stringify(entry.head.session).length);
  }
}

const isRecent = ({ askedAtMs }: Entry) => performance.now() - askedAtMs < ASK_AGAIN_MS;

/** Whether the log's head is the one that Postgres has, or one that the projector has yet to get to. */
function agrees({ checkpoint, row, incarnation }: ProjectedHead, { position, hash, session }: Head): boolean {
  if (position <= checkpoint) return row ? row.position === position && row.hash === hash : !session;
  if (!row || !session || session.attributes.incarnation !== incarnation) return true;
  const { commit, renewalOnly = false } = session.counters;
  return commit > row.commit || (commit === row.commit && renewalOnly);
}
