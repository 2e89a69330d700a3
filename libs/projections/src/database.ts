import type { Client, ClientBase } from 'pg';
import { DataSource } from 'typeorm';
import type { Logger } from '#broker';
import { Outage, type OwnerKey, type SessionKey, type TenantAddress, type TenantKey } from '#domain';
import { Shares } from '#shares';
import { CONNECT_TIMEOUT_MS, Connector, endTransaction, hangUp, QUERY_TIMEOUT_MS } from './connection';
import { rethrowAsOutage } from './failures';
import { LinkWatch } from './link-watch';
import { exclusively, type LockedWork, type LockOptions } from './locks';
import type { Answers } from './reads/query-with-bytes';
import { CheckpointRow, entities } from './schema/entities';
import { refuseTransactionPooler } from './pooler';
import { type Home, migrate } from './schema/migrate';
import { type FirstQueries, type Scope, Scopes } from './scopes';
import { explainTlsFailure, refuseUnusableTls } from './tls';

const POOL_SIZE = 10;
/** The rest of the pool is for the sweeps and the mends. */
const CALLERS_CONNECTIONS = 9;
const NO_QUERIES: FirstQueries = { prepared: [] };
const LONG_QUERY_TIMEOUT_MS = 600_000;

/** The pool, and the scopes in which row-level security confines a caller's reads. */
export class Database {
  private readonly scopes: Scopes;
  private readonly connections = new Shares({
    capacity: CALLERS_CONNECTIONS,
    refusal: () => new Outage('Too many requests are waiting for Postgres.'),
  });

  private constructor(
    private readonly connector: Connector,
    readonly home: Home,
    /** Acts as the tables' owner, past row-level security. It is for the projector and the sweeps. */
    readonly dataSource: DataSource,
  ) {
    this.scopes = new Scopes(dataSource, home.reader);
  }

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
    return this.asOwnerAfter(key, NO_QUERIES, work);
  }

  /** `asOwner` for the hot paths, whose queries all keep their plans and keep to the indexes. */
  asOwnerAfter<T>(
    { tenantHash, ownerHash }: OwnerKey | SessionKey,
    first: FirstQueries,
    work: (scope: Scope, first: Answers) => Promise<T>,
  ): Promise<T> {
    return this.connections.run(tenantHash, () => this.scopes.run({ of: 'owner', hash: ownerHash }, first, work));
  }

  asTenant<T>({ tenantHash }: TenantKey, work: (scope: Scope) => Promise<T>): Promise<T> {
    return this.connections.run(tenantHash, () =>
      this.scopes.run({ of: 'tenant', hash: tenantHash }, NO_QUERIES, work),
    );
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
}
