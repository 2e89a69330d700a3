import type { Client, ClientBase, QueryResult, QueryResultRow } from 'pg';
import { DataSource, type EntityManager } from 'typeorm';
import type { Logger } from '#broker';
import { Outage, type OwnerKey, Refused, type SessionKey, type TenantAddress, type TenantKey } from '#domain';
import { Shares } from '#shares';
import { CONNECT_TIMEOUT_MS, Connector, hangUp } from './connection';
import { rethrowAsOutage } from './failures';
import { LinkWatch } from './link-watch';
import { exclusively, type LockedWork, type LockOptions } from './locks';
import { CheckpointRow, entities } from './schema/entities';
import { refuseTransactionPooler } from './pooler';
import { type Home, migrate } from './schema/migrate';
import { explainTlsFailure, refuseUnusableTls } from './tls';

/** A read-only view of one moment, in which row-level security shows only the rows of one owner or one tenant. */
export interface Scope {
  readonly client: ClientBase;
  readonly manager: EntityManager;
}

/**
 * A query that each connection plans once. `args` are literals, since it shares a message with other statements. Planned
 * each time, a page of 100 events takes 9% more CPU, Postgres's included.
 */
export interface Prepared {
  readonly name: string;
  readonly text: string;
  readonly args: readonly (string | number)[];
}

const POOL_SIZE = 10;
/** The rest of the pool is for the sweeps and the mends. */
const CALLERS_CONNECTIONS = 9;
const QUERY_TIMEOUT_MS = 8000;
const LONG_QUERY_TIMEOUT_MS = 600_000;

/** The pool, and the scopes in which row-level security confines a caller's reads. */
export class Database {
  private readonly prepared = new WeakMap<Client, Set<string>>();
  private readonly connections = new Shares({
    capacity: CALLERS_CONNECTIONS,
    refusal: () => new Outage('Too many requests are waiting for Postgres.'),
  });

  private constructor(
    private readonly connector: Connector,
    readonly home: Home,
    /** Acts as the tables' owner, past row-level security. It is for the projector and the sweeps. */
    readonly dataSource: DataSource,
  ) {}

  static async open(url: string, logger: Logger): Promise<Database> {
    await refuseUnusableTls(url);
    await refuseTransactionPooler(new Connector(url)).catch(explainTlsFailure);
    const home = await migrate(url);
    if (home.warning) logger.warn({}, home.warning);
    const connector = new Connector(url, home.schema);
    const dataSource = new DataSource({
      type: 'postgres',
      url: connector.url,
      entities,
      poolSize: POOL_SIZE,
      connectTimeoutMS: CONNECT_TIMEOUT_MS,
      installExtensions: false,
      poolErrorHandler: (err: unknown) => logger.warn({ err }, 'Lost a connection to Postgres'),
      extra: {
        ...connector.config,
        query_timeout: QUERY_TIMEOUT_MS,
        idleTimeoutMillis: 60_000,
        onConnect: (client: ClientBase) => client.query(connector.settings),
      },
    });
    return new Database(connector, home, await dataSource.initialize());
  }

  async migrate(): Promise<void> {
    await migrate(this.connector.url, this.home.schema);
  }

  watchLink(logger: Logger): LinkWatch {
    return new LinkWatch(this.connector, logger);
  }

  close(): Promise<void> {
    return this.dataSource.destroy();
  }

  checkpoint(shard: number): Promise<CheckpointRow | null> {
    return this.dataSource.manager.findOneBy(CheckpointRow, { shard });
  }

  asOwner<T>(key: OwnerKey | SessionKey, work: (scope: Scope) => Promise<T>): Promise<T> {
    return this.scoped(key, 'owner', key.ownerHash, () => '', work);
  }

  asTenant<T>(key: TenantKey, work: (scope: Scope) => Promise<T>): Promise<T> {
    return this.scoped(key, 'tenant', key.tenantHash, () => '', work);
  }

  /**
   * `asOwner` for one session's rows, which is the hot path. The first query shares the round trip that opens the
   * transaction, and every query keeps to the indexes, however small the tables were when it was planned.
   */
  asOwnerAfter<Row extends QueryResultRow, T>(
    key: SessionKey,
    first: Prepared,
    work: (scope: Scope, rows: Row[]) => Promise<T>,
  ): Promise<T> {
    const statements = (client: Client) => `
      SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL plan_cache_mode = force_generic_plan;
      ${this.execution(client, first)}`;
    return this.scoped(key, 'owner', key.ownerHash, statements, work);
  }

  /** As the tables' owner, but within a tenant's share of the pool. */
  queryFor<Rows>({ tenantHash }: TenantAddress, text: string, values: unknown[]): Promise<Rows> {
    return this.connections.run(tenantHash, () => this.dataSource.query<Rows>(text, values)).catch(rethrowAsOutage);
  }

  /** As the tables' owner. */
  async transaction(work: (client: ClientBase) => Promise<void>): Promise<void> {
    const runner = this.dataSource.createQueryRunner();
    let client: Client | undefined;
    try {
      client = (await runner.connect()) as Client;
      await client.query('BEGIN');
      await work(client);
      await client.query('COMMIT');
    } catch (error) {
      await endTransaction(client, error instanceof Outage);
      throw error;
    } finally {
      await runner.release();
    }
  }

  /** On a connection of its own, for work that takes longer than a caller's may. */
  async apart(work: (client: ClientBase) => Promise<void>): Promise<void> {
    const client = this.connector.newClient(LONG_QUERY_TIMEOUT_MS).on('error', () => undefined);
    try {
      await client.connect();
      await client.query(
        `${this.connector.settings} SET jit = off; SET idle_in_transaction_session_timeout = ${LONG_QUERY_TIMEOUT_MS}`,
      );
      await work(client);
    } finally {
      await hangUp(client);
    }
  }

  exclusively<T>(lock: number, options: LockOptions, work: LockedWork<T>): Promise<T | null> {
    return exclusively(this.connector, lock, options, work);
  }

  /** If the statements fail, the connection is closed, so it is never taken for prepared when it is not. */
  private execution(client: Client, { name, text, args }: Prepared): string {
    const names = this.prepared.get(client) ?? new Set();
    const preparation = names.has(name) ? '' : `PREPARE ${name} AS ${text};`;
    this.prepared.set(client, names.add(name));
    return `${preparation} EXECUTE ${name}(${args.map((arg) => client.escapeLiteral(String(arg))).join()})`;
  }

  private async scoped<Row extends QueryResultRow, T>(
    { tenantHash }: TenantAddress,
    reach: 'owner' | 'tenant',
    hash: string,
    statements: (client: Client) => string,
    work: (scope: Scope, rows: Row[]) => Promise<T>,
  ): Promise<T> {
    const holding = await this.connections.take(tenantHash);
    const runner = this.dataSource.createQueryRunner();
    let client: Client | undefined;
    let sound = true;
    try {
      client = (await runner.connect()) as Client;
      const results = (await client.query(`
        BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
        SET LOCAL ROLE ${this.home.reader}; SET LOCAL jit = off; SET LOCAL statement_timeout = ${QUERY_TIMEOUT_MS};
        SET LOCAL sessionlog.${reach} = ${client.escapeLiteral(hash)}; ${statements(client)}`)) as unknown as QueryResult<Row>[];
      return await work({ client, manager: runner.manager }, results.at(-1)?.rows ?? []);
    } catch (error) {
      sound = error instanceof Refused || error instanceof Outage;
      return rethrowAsOutage(error);
    } finally {
      // Nothing was written, so the answer need not wait for this.
      void endTransaction(client, sound)
        .then(() => runner.release())
        .finally(() => holding.release());
    }
  }
}

/** A connection in an unknown state must never serve another caller, so it is closed. */
async function endTransaction(client: Client | undefined, sound: boolean): Promise<void> {
  const ended = sound && (await client?.query('ROLLBACK').catch(() => undefined));
  if (!ended) void client?.end();
}
