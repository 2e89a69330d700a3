import type { StoredMessage } from '#broker';
import { type Counters, MINUTE_MS, type RedactedFact, type SessionAddress } from '#domain';
import { type BlobName, type Chain, Commit, extend, follows, replaces, storedNumber } from '#log';
import {
  type ActivityRow,
  type DeletionRow,
  FIRST_DUE_AT,
  type GenerationRow,
  type LeaseRow,
} from '../schema/entities';
import { keyColumns } from '../session-row';

/** What the projection holds of a session. */
export interface Projected {
  readonly chain: Chain;
  readonly bytes: number;
  /** Its rows are the mender's until that has compared the two copies. */
  readonly setAside?: boolean;
}

export interface PlacedCommit {
  readonly position: number;
  readonly commit: Commit;
}

export type RedactionAt = RedactedFact & { readonly atMs: number };

/** All that one batch does to one session. */
export interface SessionChanges {
  readonly address: SessionAddress;
  readonly before: Projected;
  chain: Chain;
  /** Stored rows of earlier commits go. `Infinity` when the session's incarnation has ended, and 0 for none. */
  dropBefore: number;
  /** The stored row of a renewal that one of those added replaces. */
  replaced?: Counters;
  added: PlacedCommit[];
  /** What they redact in stored rows. Those that are added have had it done. */
  redactions: RedactionAt[];
  /** Also of events that the batch goes on to remove. */
  blobNames: BlobName[];
  /** When the last commit was written that came only as its stand-in, so that some names were never seen. */
  missedNamesAtMs?: number;
}

/** A session that was pruned before a rebuild begins in mid-chain. Any other jump may mean that one copy has lost. */
function continues(chain: Chain, commit: Commit): boolean {
  return commit.isTombstone || chain.commit === 0 || follows(chain, commit);
}

function redact(changes: SessionChanges, fact: RedactionAt): void {
  const seqs = new Set(fact.seqs);
  changes.added = changes.added.map(({ position, commit }) => ({ position, commit: commit.redacted(seqs) }));
  changes.redactions.push(fact);
}

/** Folds messages into the changes that they make to the tables. It does no I/O. */
export class Batch {
  readonly sessions = new Map<string, SessionChanges>();
  readonly deletions: DeletionRow[] = [];
  /** The sessions of which it has left commits out. */
  readonly setAside = new Map<string, SessionAddress>();
  private readonly minutes = new Map<string, ActivityRow>();

  constructor(readonly shard: number) {}

  /** The number of the session's last commit, if the message does not come next after it. A redaction may be why. */
  missedAfter({ bytes }: StoredMessage, { sessionHash }: SessionAddress, before: Projected): number | null {
    const { commit } = (this.sessions.get(sessionHash) ?? before).chain;
    return storedNumber(bytes) > commit + 1 && !before.setAside && !this.setAside.has(sessionHash) ? commit : null;
  }

  /** Returns the message's commit, or null if it cannot be decoded. */
  add(message: StoredMessage, address: SessionAddress, before: Projected): Commit | null {
    const { sessionHash } = address;
    const { position } = message;
    const commit = Commit.tryDecode(message.bytes);
    const previous = this.sessions.get(sessionHash)?.chain ?? before.chain;
    if (before.setAside || this.setAside.has(sessionHash) || !commit || !continues(previous, commit)) {
      this.setAside.set(sessionHash, address);
      return commit;
    }

    const changes: SessionChanges = this.sessions.get(sessionHash) ?? {
      address,
      before,
      chain: previous,
      dropBefore: 0,
      added: [],
      redactions: [],
      blobNames: [],
    };
    this.sessions.set(sessionHash, changes);
    changes.chain = extend(previous, position, commit);
    const firstCommit = commit.attributes?.removed.firstCommit ?? 0;
    if (commit.isTombstone) {
      [changes.dropBefore, changes.added, changes.redactions, changes.blobNames] = [Infinity, [], [], []];
    } else if (firstCommit > (previous.session?.attributes.removed.firstCommit ?? 1)) {
      changes.dropBefore = Math.max(changes.dropBefore, firstCommit);
      changes.added = changes.added.filter((added) => added.commit.counters.commit >= firstCommit);
    }
    if (replaces(previous, commit) && !changes.added.pop()) changes.replaced = previous.session?.counters;
    if (!commit.isTombstone) changes.added.push({ position, commit });
    changes.blobNames.push(...commit.blobNames());
    if (commit.seal) changes.missedNamesAtMs = changes.chain.session?.attributes.forkingAtMs ?? commit.counters.atMs;
    // What a fork copies was counted when it was appended.
    if (commit.eventCount > 0 && !changes.chain.session?.attributes.forkingAtMs) this.count(address, commit);
    for (const each of commit.facts) {
      const { fact } = each;
      if (fact === 'redacted') redact(changes, { ...each, atMs: commit.counters.atMs });
      if (fact === 'pruned' || fact === 'erased' || fact === 'forgotten' || fact === 'redacted')
        this.scheduleDeletion(fact, address, position, commit);
    }
    return commit;
  }

  get activity(): ActivityRow[] {
    return [...this.minutes.values()];
  }

  /** The generations and leases that end in the commits that this batch stores. */
  endings(): { generations: GenerationRow[]; leases: LeaseRow[] } {
    const generations: GenerationRow[] = [];
    const leases: LeaseRow[] = [];
    for (const { address, added } of this.sessions.values()) {
      for (const { commit } of added) {
        for (const fact of commit.facts) {
          if (fact.fact !== 'rolled' && fact.fact !== 'lease_ended') continue;
          const row = {
            session_hash: address.sessionHash,
            owner_hash: address.ownerHash,
            commit: commit.counters.commit,
            ended_at: fact.ended.endedAtMs,
          };
          if (fact.fact === 'rolled') {
            const { generation, firstSeq, lastSeq, startedAtMs, reason } = fact.ended;
            generations.push({
              generation,
              ...row,
              first_seq: firstSeq,
              last_seq: lastSeq,
              started_at: startedAtMs,
              reason,
            });
          } else {
            const { epoch, holder, acquiredAtMs, reason } = fact.ended;
            leases.push({ epoch, holder, started_at: acquiredAtMs, reason, ...row });
          }
        }
      }
    }
    return { generations, leases };
  }

  private count({ tenantHash }: SessionAddress, { counters, eventCount, bytes }: Commit): void {
    const minute = counters.atMs - (counters.atMs % MINUTE_MS);
    const key = tenantHash + minute;
    const row = this.minutes.get(key) ?? { tenant_hash: tenantHash, minute, shard: this.shard, events: 0, bytes: 0 };
    row.events += eventCount;
    row.bytes += bytes.length;
    this.minutes.set(key, row);
  }

  private scheduleDeletion(
    kind: DeletionRow['kind'],
    address: SessionAddress,
    position: number,
    { counters }: Commit,
  ): void {
    this.deletions.push(deletionOf(kind, address, this.shard, position, counters));
  }
}

export function deletionOf(
  kind: DeletionRow['kind'],
  address: SessionAddress,
  shard: number,
  position: number,
  { commit, atMs }: { readonly commit: number; readonly atMs: number },
): DeletionRow {
  return { ...keyColumns(address), shard, position, commit, at: atMs, kind, due_at: FIRST_DUE_AT[kind], done: false };
}
