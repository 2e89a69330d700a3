import { SessionWriter, WriteGuard } from '#log';
import { Database, Histories, ProjectionProgress, SessionLists } from '#projections';
import { type Platform, waitFor } from './platform';
import { required } from './settings';

/** What the services of one process share beyond the platform. The gateway has none of it. */
export class Storage {
  readonly guard: WriteGuard;
  readonly writer: SessionWriter;
  readonly histories: Histories;
  readonly progress: ProjectionProgress;

  private constructor(
    { log, policies, metrics }: Platform,
    readonly database: Database,
  ) {
    this.guard = new WriteGuard(log, (shard) => database.checkpoint(shard));
    this.writer = new SessionWriter(
      log,
      this.guard,
      policies,
      () => metrics.conflicts.inc(),
      async (key) => ((await this.progress.caughtUp()) ? new SessionLists(database).countOf(key) : null),
    );
    this.histories = new Histories(database, log);
    this.progress = new ProjectionProgress(database, log);
  }

  static async open(platform: Platform, signal?: AbortSignal): Promise<Storage> {
    const { settings, logger } = platform;
    const url = required(settings.databaseUrl, 'SESSIONLOG_DATABASE_URL');
    return new Storage(platform, await waitFor('Postgres', logger, signal, () => Database.open(url, logger)));
  }
}
