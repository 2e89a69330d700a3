import { ByteQuota, Heads, Quota, SessionWriter, WriteGuard } from '#log';
import {
  AuditIndex,
  Database,
  type Deployment,
  fenceCheckpoint,
  Histories,
  type LinkWatch,
  projectedHead,
  ProjectionProgress,
  SessionLists,
  Statistics,
} from '#projections';
import { joinStores } from './broker-side';
import { type Platform, waitFor } from './platform';
import { required } from './settings';
import { keepUp } from './upkeep';

/** What the services of one process share beyond the platform. The gateway has none of it. */
export class Storage {
  readonly database: Database;
  readonly link: LinkWatch;
  readonly guard: WriteGuard;
  readonly heads: Heads;
  readonly writer: SessionWriter;
  readonly histories: Histories;
  readonly progress: ProjectionProgress;
  readonly byteQuota: ByteQuota;
  readonly auditIndex: AuditIndex;
  private readonly stopUpkeep: () => void;

  private constructor(
    { policies, metrics, settings, audit }: Platform,
    readonly deployment: Deployment,
  ) {
    const { database, log, room, marks, logger } = deployment;
    this.database = database;
    const link = (this.link = database.watchLink(logger));
    this.guard = new WriteGuard(log, (shard) => fenceCheckpoint(database, shard));
    this.heads = new Heads(log, this.guard, {
      get reachable() {
        return link.reachable;
      },
      projectedHead: (address, shard) => projectedHead(database, address, shard),
    });
    this.histories = new Histories(database, log, marks);
    this.progress = new ProjectionProgress(database, log, marks);

    const quota = new Quota(log, async (key) =>
      (await this.progress.caughtUp(key)) ? new SessionLists(database).countOf(key) : null,
    );
    const statistics = new Statistics(database);
    this.byteQuota = new ByteQuota(
      policies,
      { usageOf: (tenant) => statistics.usageOf(tenant), caughtUp: (tenant) => this.progress.caughtUp(tenant) },
      settings.tenantMaxBytes,
    );
    this.auditIndex = new AuditIndex(database, log.bus, audit);
    this.writer = new SessionWriter(log, this.guard, this.heads, room, policies, quota, this.byteQuota, {
      onConflict: () => metrics.conflicts.inc(),
      onFailure: (cause) => metrics.refusedWrites.inc({ cause }),
    });
    metrics.report('sessionlog_room_bytes', async () =>
      (await room.levels()).map(({ limit, shard = '', bytes }) => ({ limit, shard, value: Math.floor(bytes) })),
    );
    this.stopUpkeep = keepUp(deployment, settings.log);
  }

  static async open(platform: Platform, signal?: AbortSignal): Promise<Storage> {
    const { settings, logger, broker } = platform;
    const url = required(settings.databaseUrl, 'SESSIONLOG_DATABASE_URL');
    const database = await waitFor('Postgres', logger, signal, () => Database.open(url, logger));
    try {
      const join = () => joinStores(broker, database, settings, logger);
      return new Storage(platform, await waitFor('NATS and Postgres', logger, signal, join));
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    this.stopUpkeep();
    await this.link.stop();
    await this.database.close();
  }
}
