import { Injectable } from '@nestjs/common';
import { quoteKey } from '#contracts';
import { Outage, type Session, type SessionKey } from '#domain';
import { Commit, hashIdempotencyKey, type Head, Log, readReceipts, type Receipt, WriteGuard, type Written } from '#log';
import { Histories } from '#projections';
import { FairCache } from '#shares';
import { KeyIndex } from './key-index';
import type { EarlierAppend, Waiting } from './plan-commit';

const CACHE_BYTES = 32 * 1024 * 1024;
/** Up to this many commits, reading them from the log is quicker than asking Postgres. */
const SHORT_WALK = 16;
const LONGEST_WALK = 5000;

/** Finds what an idempotency key stored before, whichever copy of the service stored it. */
@Injectable()
export class RecentKeys {
  private readonly indexes = new FairCache<KeyIndex>(CACHE_BYTES);

  constructor(
    private readonly log: Log,
    private readonly guard: WriteGuard,
    private readonly histories: Histories,
  ) {}

  async find(key: SessionKey, head: Head, waiting: Waiting): Promise<EarlierAppend[]> {
    const { session } = head;
    if (!session?.attributes.oldest) return [];

    let index = this.cached(key, session);
    if (!index || index.position < head.position) {
      index = await this.catchUp(key, session, head.position, index);
      this.remember(key, index);
    }

    const found: EarlierAppend[] = [];
    for (const keyHash of [waiting.keyHash, hashIdempotencyKey(quoteKey(waiting.request.idempotency_key ?? ''))]) {
      const place = keyHash === null ? undefined : index.placeOf(keyHash);
      if (!place) continue;
      const { position } = place;
      const { incarnation } = session.attributes;
      const commit = await this.log.commitOrStandIn({ ...key, incarnation, commit: place.commit }, position);
      const receipt = commit?.receipts().find((candidate) => candidate.keyHash === keyHash);
      const retained = commit && commit.counters.lastSeq > session.attributes.removed.throughSeq;
      if (retained && receipt) found.push({ position, commit, receipt });
    }
    return found;
  }

  /** Keeps an index current through this process's own writes. Those of others are read when a key is next looked up. */
  noteWrite(key: SessionKey, { before, after, connectionEpoch }: Written<unknown>, receipts: readonly Receipt[]): void {
    if (after === before || !after.session) return;
    const { attributes, counters } = after.session;
    const first = receipts.length > 0 && !before.session?.attributes.oldest;
    const index = first ? new KeyIndex(attributes.incarnation, connectionEpoch) : this.cached(key, after.session);
    if (!index || (!first && index.position !== before.position)) return;

    index.add(after.position, counters.commit, receipts);
    [index.commit, index.position] = [counters.commit, after.position];
    if (receipts.length > 0) this.remember(key, index);
  }

  private cached(key: SessionKey, { attributes }: Session): KeyIndex | undefined {
    const index = this.indexes.get(key.sessionHash);
    return index?.incarnation === attributes.incarnation && index.connectionEpoch === this.guard.connectionEpoch
      ? index
      : undefined;
  }

  private remember(key: SessionKey, index: KeyIndex): void {
    this.indexes.set(key.tenantHash, key.sessionHash, index, index.bytes);
  }

  /** Takes in every commit that was missed, since any of them may hold the key. */
  private async catchUp(key: SessionKey, session: Session, headPosition: number, known?: KeyIndex): Promise<KeyIndex> {
    const { attributes, counters } = session;
    const fresh = () => new KeyIndex(attributes.incarnation, this.guard.connectionEpoch);
    let index = known ?? fresh();
    const missed = counters.commit - Math.max(index.commit, attributes.removed.firstCommit - 1);
    if (missed <= SHORT_WALK && (await this.walk(key, index, headPosition, 2 * SHORT_WALK))) return index;

    const projected = await this.histories.projectedReceipts(key).catch(() => null);
    if (projected && projected.chain.position > index.position) {
      index = fresh();
      for (const { position, commit, receipts } of projected.rows) index.add(position, commit, readReceipts(receipts));
      [index.commit, index.position] = [projected.chain.commit, projected.chain.position];
    }
    if ((projected || missed <= LONGEST_WALK) && (await this.walk(key, index, headPosition, LONGEST_WALK)))
      return index;
    // The walk may have stopped at a mend's copies, which only one from the start gets past.
    index = fresh();
    const retained = counters.commit - attributes.removed.firstCommit + 1;
    if (retained <= LONGEST_WALK && (await this.walk(key, index, headPosition, 2 * LONGEST_WALK))) return index;
    this.indexes.delete(key.sessionHash);
    throw new Outage(
      "The session's idempotency keys cannot be loaded until Postgres has caught up. Nothing was stored.",
    );
  }

  /** False if it did not get to the head. */
  private async walk(key: SessionKey, index: KeyIndex, headPosition: number, mostCommits: number): Promise<boolean> {
    if (index.position >= headPosition) return true;
    const fromTheStart = index.position === 0;
    let walked = 0;
    for await (const { position, bytes, fillsHole } of this.log.walk(key, index.position, index.commit)) {
      const commit = Commit.tryDecode(bytes);
      // The head is sound, so a mend has superseded this message.
      if (!commit) continue;
      const replacesLast = commit.counters.renewalOnly && commit.counters.commit === index.commit;
      if (commit.counters.commit <= index.commit && !replacesLast) {
        // A mend has moved commits that the index names.
        if (commit.isCopy && !fromTheStart) return false;
        // What came before a new incarnation's first commit is another session's.
        index.keepLast(0);
      }
      index.add(position, commit.counters.commit, commit.receipts());
      // The index has not got to this position until it has the message that is there.
      if (fillsHole) continue;
      [index.commit, index.position] = [commit.counters.commit, position];
      if (position >= headPosition) return true;
      if (++walked >= mostCommits) return false;
    }
    return true;
  }
}
