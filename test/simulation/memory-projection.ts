import pLimit from 'p-limit';
import { addressOfSubject, type StoredMessage } from '#broker';
import { type Attributes, type SessionAddress, type SessionKey, visible } from '#domain';
import { awaitingMend, type Chain, type Commit, type DivergenceKind, emptyChain, isIntact, type Log } from '#log';
import { type DeletionRow, History } from '#projections';
import { Batch, type PlacedCommit } from '../../libs/projections/src/projector/batch';
import { fetchingAsNeeded, LogTail } from '../../libs/projections/src/reads/log-tail';
import { readOn } from '../../libs/projections/src/reads/unprojected';
import { place } from '../../libs/recovery/src/mending/copies';
import type { LogSpan, MendedRows } from '../../libs/recovery/src/mending/mend-session';
import { leftoverDeletions } from '../../libs/recovery/src/mending/rewrite-rows';
import type { MemoryStream } from './memory-stream';

const emptyTables = (rebuildUntil = 0) => ({
  position: 0,
  rebuildUntil,
  logKeptThrough: null as number | null,
  missedThrough: 0,
  sessions: new Map<string, { chain: Chain; commits: PlacedCommit[] }>(),
  divergences: new Map<string, DivergenceKind>(),
  deletions: [] as DeletionRow[],
});

/** The projector's real fold and the readers' real `History`, with arrays where they have SQL. */
export class MemoryProjection implements MendedRows {
  tables = emptyTables();
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly log: Log,
    private readonly stream: MemoryStream,
    private readonly watermarks,
  ) {}

  /** Takes in up to `count` messages as one batch. */
  project(count: number): Promise<void> {
    return this.inTurn(async () => {
      const [{ tables }, { end }] = [this, this.stream];
      const messages = this.stream.messages.filter(({ position }) => position > tables.position).slice(0, count);
      const batch = await this.fold(messages, (sessionHash) => this.rowsOf(sessionHash).chain);
      if (tables !== this.tables) return;
      this.store(batch);
      tables.position = messages.length < count ? end : messages.at(-1).position;
    });
  }

  drop(): void {
    this.tables = emptyTables(this.stream.end);
  }

  /** The tables as they are now, safe from later changes. */
  copy() {
    const { sessions, divergences, deletions } = this.tables;
    return {
      ...this.tables,
      sessions: new Map(sessions),
      divergences: new Map(divergences),
      deletions: deletions.map((row) => ({ ...row })),
    };
  }

  async read({ sessionHash }: SessionAddress) {
    const { position, divergences, deletions, logKeptThrough, missedThrough } = this.tables;
    const { chain, commits } = this.rowsOf(sessionHash);
    const placed = [];
    for (const { commit, position } of commits) placed.push(place(commit, position, placed.at(-1)));
    const own = deletions.filter((row) => row.session_hash === sessionHash);
    const attributes = placed.findLast((each) => each.attributes)?.attributes ?? null;
    return {
      checkpoint: position,
      divergence: divergences.get(sessionHash) ?? null,
      row: chain.commit > 0 ? { commit: chain.commit, intact: isIntact(chain), attributes } : null,
      commits: placed,
      edit: isIntact(chain) ? undefined : 'rows in commits are missing',
      hasDeletion: own.length > 0,
      forgottenAt: Math.max(0, ...own.filter(({ kind }) => kind === 'forgotten').map((row) => row.position)),
      logKeptThrough,
      missedThrough,
    };
  }

  async *storedBytes({ sessionHash }: SessionAddress, from) {
    for (const { commit } of this.rowsOf(sessionHash).commits)
      if (commit.counters.commit >= from.commit) yield commit.bytes;
  }

  async setAside({ sessionHash }: SessionAddress, kind: DivergenceKind) {
    this.tables.divergences.set(sessionHash, kind);
    return '';
  }

  async rewrite(address: SessionAddress, span: LogSpan) {
    const { tables } = this;
    const { subject } = this.log.locate(address);
    const inSpan = ({ position }) => position >= (span.first ?? Infinity) && position <= span.last;
    const batch = await this.fold(this.stream.messages.filter((each) => each.subject === subject && inSpan(each)));
    tables.sessions.delete(address.sessionHash);
    tables.deletions = tables.deletions.filter(
      (row) => row.session_hash !== address.sessionHash || row.kind === 'forgotten',
    );
    this.store(batch);
    this.scheduleDeletion(leftoverDeletions(address, 0, span));
  }

  async release(address: SessionAddress, last: number) {
    while (this.tables.position < last) await this.project(1);
    const next = await this.stream.next(this.log.locate(address).subject, last);
    return !(next?.position <= this.tables.position) && this.tables.divergences.delete(address.sessionHash);
  }

  async projectedHead({ sessionHash }: SessionAddress) {
    const { chain } = this.rowsOf(sessionHash);
    const { position: checkpoint, divergences } = this.tables;
    const incarnation = chain.session?.attributes.incarnation ?? null;
    return {
      checkpoint,
      row: chain.commit > 0 ? chain : null,
      incarnation,
      divergence: divergences.get(sessionHash) ?? null,
    };
  }

  stored({ sessionHash }: SessionKey) {
    const { chain, commits } = this.rowsOf(sessionHash);
    return { session: chain.session, rows: commits.map(({ commit }) => commit) };
  }

  /** What a rebuild has to arrive at again. */
  contents(key: SessionKey) {
    const { chain, commits } = this.rowsOf(key.sessionHash);
    return {
      session: chain.session,
      intact: isIntact(chain),
      commits: commits.map(({ commit }) => commit.seal ?? commit.hash),
    };
  }

  readonly histories = {
    read: (key: SessionKey, work) =>
      awaitingMend(
        () => {
          const tail = new LogTail(this.log, this.watermarks, key);
          return fetchingAsNeeded(() => this.histories.readOnce(key, tail, work));
        },
        () => this.log.suspect(key),
      ),
    readOnce: async (key: SessionKey, tail: LogTail, work) => {
      const projected = this.rowsOf(key.sessionHash);
      const end = { ...(await this.projectedHead(key)), chain: projected.chain, missed: this.tables.missedThrough > 0 };
      const unprojected = readOn(tail, end);
      const { chain, startedOver } = unprojected;
      if (!visible(chain.session)) return work(null, { ...chain, session: null });
      const { firstCommit } = chain.session.attributes.removed;
      const commits = projected.commits.map(({ commit }) => commit);
      const rows = projected.chain.commit >= firstCommit && !startedOver ? queriesOn(commits, firstCommit) : null;
      return work(new History(tail, key, chain.session, rows as never, unprojected, Date.now()), chain);
    },
    projectedReceipts: async (key: SessionKey) => {
      const { chain, commits } = this.rowsOf(key.sessionHash);
      return {
        chain,
        rows: commits.map(({ position, commit }) => ({
          position,
          commit: commit.counters.commit,
          receipts: commit.receiptBytes,
        })),
      };
    },
  };

  readonly lists = {
    childrenOf: async (_, parents: Attributes[]) =>
      [...this.tables.sessions.values()]
        .flatMap(({ chain }) => chain.session?.attributes ?? [])
        .filter(({ parent }) => parents.some(({ incarnation }) => incarnation === parent?.incarnation)),
  };

  readonly housekeeping = {
    dueDeletions: async (nowMs: number) => {
      const { deletions, divergences, position, rebuildUntil } = this.tables;
      return deletions.filter(
        (row) => position >= rebuildUntil && row.due_at <= nowMs && !divergences.has(row.session_hash),
      );
    },
    hasPendingErasure: async (sessionHash: string, before = Infinity) =>
      this.tables.deletions.some(
        (row) => row.session_hash === sessionHash && row.kind !== 'pruned' && !row.done && row.position < before,
      ),
    positionOf: async (sessionHash: string, wanted) =>
      this.rowsOf(sessionHash).commits.find(({ commit }) => commit.counters.commit === wanted.commit)?.position,
    reschedule: async (rows: DeletionRow[], change) => rows.forEach((row) => Object.assign(row, change)),
    discard: async (rows: DeletionRow[]) =>
      void (this.tables.deletions = this.tables.deletions.filter((other) => !rows.includes(other))),
    onlyToPurge: async (sessionHashes: string[]) => {
      const found = new Map();
      for (const hash of sessionHashes) {
        const { hasPendingErasure, firstProjectedCommit } = this.housekeeping;
        const [pending, first] = await Promise.all([hasPendingErasure(hash), firstProjectedCommit(hash)]);
        if (!pending) found.set(hash, first);
      }
      return found;
    },
    firstProjectedCommit: async (sessionHash: string) => {
      const [first] = this.rowsOf(sessionHash).commits;
      return first && { position: first.position, commit: first.commit.counters.commit };
    },
  };

  /** Without `chainOf`, it is for rows that are written anew. */
  private async fold(messages: StoredMessage[], chainOf?: (sessionHash: string) => Chain): Promise<Batch> {
    const batch = new Batch(0);
    for (const message of messages) {
      const address = addressOfSubject(message.subject);
      const setAside = chainOf && this.tables.divergences.has(address.sessionHash);
      const before = { chain: chainOf?.(address.sessionHash) ?? emptyChain(), bytes: 0, setAside };
      const missedAfter = batch.missedAfter(message, address, before);
      if (missedAfter !== null)
        for await (const standIn of this.log.standIns.before(address, message, missedAfter))
          batch.add(standIn, address, before);
      batch.add(message, address, before);
    }
    return batch;
  }

  private store(batch: Batch): void {
    const { sessions, divergences } = this.tables;
    for (const [sessionHash, { chain, dropBefore, replaced, added, redactions }] of batch.sessions) {
      const redacted = new Set(redactions.flatMap(({ seqs }) => seqs));
      const kept = this.rowsOf(sessionHash)
        .commits.filter(
          ({ commit }) => commit.counters.commit >= dropBefore && commit.counters.commit !== replaced?.commit,
        )
        .map((row) => (redacted.size > 0 ? { ...row, commit: row.commit.redacted(redacted) } : row));
      sessions.set(sessionHash, { chain, commits: [...kept, ...added] });
    }
    for (const sessionHash of batch.setAside.keys())
      divergences.set(sessionHash, divergences.get(sessionHash) ?? 'unexplained');
    this.scheduleDeletion(batch.deletions);
  }

  private scheduleDeletion(rows: DeletionRow[]): void {
    const { deletions } = this.tables;
    deletions.push(...rows.filter((row) => !deletions.some(({ position }) => position === row.position)));
  }

  private rowsOf(sessionHash: string) {
    return this.tables.sessions.get(sessionHash) ?? { chain: emptyChain(), commits: [] };
  }
}

function queriesOn(all: Commit[], firstCommit: number) {
  const withEvents = all.filter(({ eventCount }) => eventCount > 0);
  const facts = all.filter(({ counters }) => counters.commit >= firstCommit).flatMap((commit) => commit.facts);
  return {
    async commits({ fromSeq, toSeq, order }) {
      const found = withEvents.filter(({ firstSeq, counters }) => counters.lastSeq >= fromSeq && firstSeq <= toSeq);
      return (order === 'asc' ? found : found.reverse()).map(({ bytes }) => bytes);
    },
    async firstEventCommit(fromSeq: number, sinceMs: number) {
      const found = withEvents.find(({ counters }) => counters.lastSeq >= fromSeq && counters.atMs >= sinceMs);
      return found && { ...found.counters, firstSeq: found.firstSeq };
    },
    firstCommitAfter: async (seq: number, sinceMs: number) =>
      all.find(({ counters, eventCount }) => !eventCount && counters.lastSeq === seq && counters.atMs >= sinceMs)
        ?.counters.commit,
    generations: async (after: number, take: number) =>
      facts
        .flatMap((fact) => (fact.fact === 'rolled' && fact.ended.generation > after ? fact.ended : []))
        .slice(0, take),
  };
}
