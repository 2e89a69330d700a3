import type { SessionKey } from '#domain';
import { addressOfSubject, type Chain, type Commit, damaged, emptyChain, isWhole, type Log } from '#log';
import { type DisposalRow, History } from '#projections';
import { Batch, type PlacedCommit } from '../../libs/projections/src/projector/batch';
import { readUnprojected } from '../../libs/projections/src/reads/unprojected';
import type { MemoryStream } from './memory-stream';

/** The projector's real fold and the readers' real `History`, with arrays where they have SQL. */
export class MemoryProjection {
  position = 0;
  private rebuildUntil = 0;
  private sessions = new Map<string, { chain: Chain; commits: PlacedCommit[] }>();
  private disposals: DisposalRow[] = [];

  constructor(
    private readonly log: Log,
    private readonly stream: MemoryStream,
  ) {}

  /** Takes in up to `count` messages as one batch. */
  project(count: number): void {
    const messages = this.stream.messages.filter(({ position }) => position > this.position).slice(0, count);
    const batch = new Batch(0);
    for (const message of messages) {
      const address = addressOfSubject(message.subject);
      batch.add(message, address, { chain: this.rowsOf(address.sessionHash).chain, bytes: 0 });
    }
    for (const [sessionHash, { chain, dropBefore, added }] of batch.sessions) {
      const kept = this.rowsOf(sessionHash).commits.filter(({ commit }) => commit.progress.commit >= dropBefore);
      this.sessions.set(sessionHash, { chain, commits: [...kept, ...added] });
    }
    this.disposals.push(...batch.disposals);
    this.position = messages.at(-1)?.position ?? Math.max(this.position, this.rebuildUntil);
  }

  async drop(): Promise<void> {
    [this.position, this.rebuildUntil, this.sessions, this.disposals] = [
      0,
      await this.stream.lastPosition(),
      new Map(),
      [],
    ];
  }

  /** What a rebuild has to arrive at again. */
  contents(key: SessionKey) {
    const { chain, commits } = this.rowsOf(key.sessionHash);
    return { session: chain.session, whole: isWhole(chain), commits: commits.map(({ commit }) => commit.hash) };
  }

  readonly histories = {
    read: async (key: SessionKey, work) => {
      const projected = this.rowsOf(key.sessionHash);
      const unprojected = await readUnprojected(this.log, key, projected.chain, this.position);
      const { chain, startedOver } = unprojected;
      if (!isWhole(chain)) throw damaged();
      if (!chain.session) return work(null, chain);
      const { firstCommit } = chain.session.profile.removed;
      const commits = projected.commits.map(({ commit }) => commit);
      const rows = projected.chain.commit >= firstCommit && !startedOver ? queriesOn(commits, firstCommit) : null;
      return work(new History(this.log, key, chain.session, rows as never, unprojected, Date.now()), chain);
    },
    projectedReceipts: async (key: SessionKey) => {
      const { chain, commits } = this.rowsOf(key.sessionHash);
      return { chain, rows: commits.map(({ position, commit }) => ({ position, receipts: commit.receiptBytes })) };
    },
  };

  readonly housekeeping = {
    dueDisposals: async (nowMs: number) =>
      this.disposals.filter(({ due_at }) => this.position >= this.rebuildUntil && due_at <= nowMs),
    hasPendingErasure: async (sessionHash: string) =>
      this.disposals.some((row) => row.session_hash === sessionHash && row.kind !== 'pruned' && !row.done),
    reschedule: async (row: DisposalRow, change) => void Object.assign(row, change),
    discard: async (row: DisposalRow) => void (this.disposals = this.disposals.filter((other) => other !== row)),
    firstProjectedCommit: async (sessionHash: string) => {
      const [first] = this.rowsOf(sessionHash).commits;
      return first && { position: first.position, commit: first.commit.progress.commit };
    },
  };

  private rowsOf(sessionHash: string) {
    return this.sessions.get(sessionHash) ?? { chain: emptyChain(), commits: [] };
  }
}

function queriesOn(all: Commit[], firstCommit: number) {
  const withEvents = all.filter(({ eventCount }) => eventCount > 0);
  const facts = all.filter(({ progress }) => progress.commit >= firstCommit).flatMap((commit) => commit.facts);
  return {
    async commits({ fromSeq, toSeq, order }) {
      const found = withEvents.filter(({ firstSeq, progress }) => progress.lastSeq >= fromSeq && firstSeq <= toSeq);
      return (order === 'asc' ? found : found.reverse()).map(({ bytes }) => bytes);
    },
    async firstEventCommit(fromSeq: number, sinceMs: number) {
      const found = withEvents.find(({ progress }) => progress.lastSeq >= fromSeq && progress.atMs >= sinceMs);
      return found && { ...found.progress, firstSeq: found.firstSeq };
    },
    firstCommitAfter: async (seq: number, sinceMs: number) =>
      all.find(({ progress, eventCount }) => !eventCount && progress.lastSeq === seq && progress.atMs >= sinceMs)
        ?.progress.commit,
    generations: async (after: number, take: number) =>
      facts
        .flatMap((fact) => (fact.fact === 'rolled' && fact.ended.generation > after ? fact.ended : []))
        .slice(0, take),
  };
}
