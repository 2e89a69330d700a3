import { type Counters, Outage, type SessionKey } from '#domain';
import { Commit, type Log, type RemovalWatermarks } from '#log';

const MOST_COMMITS = 50_000;
const MOST_KEPT_BYTES = 4 * 1024 * 1024;
/** A longer tail is not worth fetching on a guess: Postgres may have it by now. */
const MOST_GUESSED_COMMITS = 4;

export interface TailCommit {
  readonly position: number;
  /** Null if it cannot be decoded. Once too many bytes are held, it is without its events. */
  readonly commit: Commit | null;
  readonly fillsHole?: true;
}

/** Enough to fetch a commit again. */
export interface TailPlace {
  readonly position: number;
  readonly hash: string;
  readonly counters: Pick<Counters, 'commit'>;
}

/** A read needs more of the log than was fetched for it. It gives its connection back, fetches that, and begins again. */
export class NeedsLog extends Outage {
  constructor(readonly fetch: () => Promise<unknown>) {
    super('The session kept changing during the read. Try again.');
  }
}

/** The end of one session in the log, fetched before Postgres is asked, so that no connection waits for NATS. */
export class LogTail {
  /** The shard's removal watermark, as it was after the walk. */
  watermark = 0;
  private afterPosition = Infinity;
  /** False while a hole ahead of the first commit has not been looked into. */
  private filledAhead = false;
  private commits: TailCommit[] = [];
  /** By hash. */
  private readonly withTheirEvents = new Map<string, Commit>();
  private latest: { incarnation: string | undefined } | undefined;

  constructor(
    private readonly log: Log,
    private readonly watermarks: Pick<RemovalWatermarks, 'recent'>,
    private readonly key: SessionKey,
  ) {}

  /** `position` is one that the projection has probably passed. */
  async guess(position: number): Promise<void> {
    await this.walk(position, null, MOST_GUESSED_COMMITS);
  }

  /** What follows the session's commit of this number, which is its last up to `position`. */
  after(position: number, number: number): TailCommit[] {
    const numberOf = (each: TailCommit | undefined) => each?.commit?.counters.commit ?? 0;
    const later = this.commits.filter((each) => each.position > position);
    // A stand-in lies further on than its original did, which the projection may have had.
    while (later[0]?.fillsHole && numberOf(later[0]) <= number) later.shift();
    const hasHole = !this.filledAhead && numberOf(later[0]) > number + 1;
    if (position >= this.afterPosition && !hasHole) return later;

    throw new NeedsLog(async () => {
      if (!(await this.walk(position, number, MOST_COMMITS)))
        throw new Outage('The projection is too far behind this session. Try again shortly.');
    });
  }

  /** The incarnation of the session that the log has now, if any. */
  incarnation(): string | undefined {
    if (this.latest) return this.latest.incarnation;
    throw new NeedsLog(
      async () => (this.latest = { incarnation: (await this.log.head(this.key)).session?.attributes.incarnation }),
    );
  }

  /** With their events: the first of these, and then as many as stay within `mostBytes`. */
  withEvents(places: readonly TailPlace[], mostBytes: number): Commit[] {
    const commits: Commit[] = [];
    let bytes = 0;
    for (const { hash } of places) {
      const commit = this.withTheirEvents.get(hash);
      if (!commit) throw new NeedsLog(() => this.fetch(places.slice(commits.length), mostBytes - bytes));
      commits.push(commit);
      if ((bytes += commit.bytes.length) >= mostBytes) break;
    }
    return commits;
  }

  private async fetch(places: readonly TailPlace[], mostBytes: number): Promise<void> {
    let bytes = 0;
    for (const { position, hash, counters } of places) {
      const key = { ...this.key, incarnation: '*', commit: counters.commit };
      const commit = this.withTheirEvents.get(hash) ?? (await this.log.commitOrStandIn(key, position));
      if (commit?.hash !== hash) throw new Outage('The session was pruned during the read. Try again.');
      this.withTheirEvents.set(hash, commit);
      if ((bytes += commit.bytes.length) >= mostBytes) return;
    }
  }

  /** False if there are too many. */
  private async walk(afterPosition: number, afterCommit: number | null, mostCommits: number): Promise<boolean> {
    const commits: TailCommit[] = [];
    let bytes = 0;
    for await (const message of this.log.walk(this.key, afterPosition, afterCommit)) {
      if (commits.length === mostCommits) return false;
      const { position, fillsHole } = message;
      const commit = Commit.tryDecode(message.bytes);
      const kept = commit && (bytes === 0 || bytes + message.bytes.length <= MOST_KEPT_BYTES);
      bytes += message.bytes.length;
      if (kept) this.withTheirEvents.set(commit.hash, commit);
      commits.push({ position, fillsHole, commit: kept ? commit : (commit?.withoutEvents() ?? null) });
    }
    this.watermark = await this.watermarks.recent(this.log.shardOf(this.key));
    [this.afterPosition, this.commits, this.filledAhead] = [afterPosition, commits, afterCommit !== null];
    return true;
  }
}

const MOST_FETCHES = 40;

/** Runs `read` until it has all that it needs of the log. */
export async function fetchingAsNeeded<T>(read: () => Promise<T>): Promise<T> {
  for (let fetches = 0; ; fetches++) {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof NeedsLog) || fetches === MOST_FETCHES) throw error;
      await error.fetch();
    }
  }
}
