import { Outage, type SessionKey } from '#domain';
import { Commit, type Log, type RemovalWatermarks } from '#log';

const MOST_COMMITS = 50_000;
const MOST_KEPT_BYTES = 4 * 1024 * 1024;
/** A longer tail is not worth fetching on a guess: Postgres may have it by now. */
const MOST_GUESSED_COMMITS = 4;

export interface TailCommit {
  readonly position: number;
  /** Null if it cannot be decoded. Once too many bytes are held, it is without its events. */
  readonly commit: Commit | null;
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
  private commits: TailCommit[] = [];
  private readonly withTheirEvents = new Map<number, Commit>();
  private latest: { incarnation: string | undefined } | undefined;

  constructor(
    private readonly log: Log,
    private readonly watermarks: Pick<RemovalWatermarks, 'recent'>,
    private readonly key: SessionKey,
  ) {}

  /** `position` is one that the projection has probably passed. */
  guess(position: number): Promise<void> {
    return this.walk(position, MOST_GUESSED_COMMITS);
  }

  after(position: number): TailCommit[] {
    if (position >= this.afterPosition) return this.commits.filter((each) => each.position > position);
    throw new NeedsLog(async () => {
      await this.walk(position, MOST_COMMITS);
      if (this.afterPosition > position)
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
  withEvents(positions: readonly number[], mostBytes: number): Commit[] {
    const commits: Commit[] = [];
    let bytes = 0;
    for (const position of positions) {
      const commit = this.withTheirEvents.get(position);
      if (!commit) throw new NeedsLog(() => this.fetch(positions.slice(commits.length), mostBytes - bytes));
      commits.push(commit);
      if ((bytes += commit.bytes.length) >= mostBytes) break;
    }
    return commits;
  }

  private async fetch(positions: readonly number[], mostBytes: number): Promise<void> {
    let bytes = 0;
    for (const position of positions) {
      const commit = this.withTheirEvents.get(position) ?? (await this.log.commitAt(this.key, position));
      if (!commit) throw new Outage('The session was pruned during the read. Try again.');
      this.withTheirEvents.set(position, commit);
      if ((bytes += commit.bytes.length) >= mostBytes) return;
    }
  }

  private async walk(afterPosition: number, mostCommits: number): Promise<void> {
    const commits: TailCommit[] = [];
    let bytes = 0;
    for await (const message of this.log.walk(this.key, afterPosition)) {
      if (commits.length === mostCommits) return;
      const { position } = message;
      const commit = Commit.tryDecode(message.bytes);
      const kept = commit && (bytes === 0 || bytes + message.bytes.length <= MOST_KEPT_BYTES);
      bytes += message.bytes.length;
      if (kept) this.withTheirEvents.set(position, commit);
      commits.push({ position, commit: kept ? commit : (commit?.withoutEvents() ?? null) });
    }
    this.watermark = await this.watermarks.recent(this.log.shardOf(this.key));
    [this.afterPosition, this.commits] = [afterPosition, commits];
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
