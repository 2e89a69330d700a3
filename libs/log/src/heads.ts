import { setTimeout as sleep } from 'node:timers/promises';
import type { SessionAddress } from '#domain';
import { FairCache } from '#shares';
import { awaitingMend, BeyondMending, Diverged, type DivergenceKind, isBeyondMending } from './divergence';
import type { Head, Log } from './log';
import { notices } from './subjects';
import { Unconfirmed, type WriteGuard } from './write-guard';

/** What Postgres has of a session's end, at one moment. */
export interface ProjectedHead {
  readonly checkpoint: number;
  readonly row: { readonly position: number; readonly hash: string; readonly commit: number } | null;
  readonly life: string | null;
  readonly divergence: DivergenceKind | null;
}

export interface Witness {
  readonly reachable: boolean;
  projectedHead(address: SessionAddress, shard: number): Promise<ProjectedHead>;
}

/** Every session of the shard was found sound since the broker last started, but for those with these hashes. */
export interface Voucher {
  readonly shard: number;
  readonly except: readonly string[];
}

interface Entry {
  head: Head;
  era: number;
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
export class Heads {
  private readonly entries = new FairCache<Entry>(CACHE_BYTES);
  private readonly vouchers = new Map<number, { era: number; except: Set<string> }>();

  constructor(
    private readonly log: Log,
    private readonly guard: WriteGuard,
    private readonly postgres: Witness,
  ) {
    log.bus.subscribe(notices.setAside, (sessionHash) => this.distrust(sessionHash.toString()));
    log.bus.subscribe(notices.vouched, (text) => {
      const { shard, except } = JSON.parse(text.toString()) as Voucher;
      this.vouchers.set(shard, { era: guard.era, except: new Set(except) });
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
  advance(address: SessionAddress, head: Head, era: number): Head {
    const entry = this.entries.get(address.sessionHash);
    if (entry?.era === era) this.keep(address, { ...entry, head });
    return head;
  }

  private async loadOnce(address: SessionAddress): Promise<Head> {
    const { sessionHash } = address;
    const { era } = this.guard;
    const shard = this.log.shardOf(address);
    await this.guard.confirm(shard);

    const known = this.entry(sessionHash);
    if (known && isRecent(known)) {
      const head = await this.log.head(address, known.head);
      if (head.position >= known.head.position) return this.advance(address, head, era);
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
    this.keep(address, { head, era, askedAtMs });
    return head;
  }

  /** Null if Postgres does not answer, and the session is known to be sound. */
  private async ask(address: SessionAddress, shard: number, known: boolean): Promise<ProjectedHead | null> {
    const voucher = this.vouchers.get(shard);
    const vouched = voucher?.era === this.guard.era && !voucher.except.has(address.sessionHash);
    if (!known && !vouched) return this.mustAsk(address, shard);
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
    const retained = session ? session.progress.commit - session.profile.removed.firstCommit + 1 : 0;
    if (position === 0) return (await stream.countMessages(subject)) === 0;
    return retained <= 1 || (await stream.countMessages(subject)) >= retained;
  }

  private distrust(sessionHash: string): void {
    this.entries.delete(sessionHash);
    for (const { except } of this.vouchers.values()) except.add(sessionHash);
  }

  private entry(sessionHash: string): Entry | undefined {
    const entry = this.entries.get(sessionHash);
    return entry?.era === this.guard.era ? entry : undefined;
  }

  private keep({ tenantHash, sessionHash }: SessionAddress, entry: Entry): void {
    const kept = this.entries.get(sessionHash);
    if (kept && kept.head.session?.profile === entry.head.session?.profile) Object.assign(kept, entry);
    else this.entries.set(tenantHash, sessionHash, entry, 1024 + 2 * JSON.stringify(entry.head.session).length);
  }
}

const isRecent = ({ askedAtMs }: Entry) => performance.now() - askedAtMs < ASK_AGAIN_MS;

/** Whether the log's head is the one that Postgres has, or one that the projector has yet to get to. */
function agrees({ checkpoint, row, life }: ProjectedHead, { position, hash, session }: Head): boolean {
  if (position <= checkpoint) return row ? row.position === position && row.hash === hash : !session;
  if (!row || !session || session.profile.life !== life) return true;
  const { commit, renewalOnly = false } = session.progress;
  return commit > row.commit || (commit === row.commit && renewalOnly);
}
