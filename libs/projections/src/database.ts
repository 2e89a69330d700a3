import { setTimeout as sleep } from 'node:timers/promises';
import { Client, type ClientBase, type QueryResult, type QueryResultRow, TypeOverrides, types } from 'pg';
import { DataSource, type EntityManager } from 'typeorm';
import { Outage, type OwnerKey, Refused, type SessionKey, type TenantKey } from '#domain';
import { type Logger, Misconfigured } from '#log';
import { CheckpointRow, entities } from './schema/entities';
import { migrations } from './schema/migrations';

/** A read-only view of one moment, in which row-level security shows only the rows of one owner or one tenant. */
export interface Scope {
  readonly client: ClientBase;
  readonly manager: EntityManager;
}

/** A query that each connection plans once. `args` are literals, since it shares a message with other statements. */
export interface Prepared {
  readonly name: string;
  readonly text: string;
  readonly args: readonly (string | number)[];
}

const POOL_SIZE = 10;
const CONNECT_TIMEOUT_MS = 4000;
const QUERY_TIMEOUT_MS = 8000;
const LOCKED_QUERY_TIMEOUT_MS = 60_000;
/** Postgres ends the connection of a lock's holder that is silent for this long, so that a standby can take over. */
const SILENT_HOLDER_MS = 10_000;
const STANDBY_POLL_MS = 250;
const LOCK_SPACE = 0x73_6c_6f_67;

/** Advisory locks. The projector of shard N holds N. */
export const locks = { migration: -1, sweep: -2, disposal: -3, audit: -4 } as const;

// Every bigint here is a count, a position or a time, well inside what a double holds exactly.
const numericBigints = new TypeOverrides();
numericBigints.setTypeParser(types.builtins.INT8, Number);

export class Database {
  private readonly prepared = new WeakMap<Client, Set<string>>();

  private constructor(
    private readonly url: string,
    /** Acts as the tables' owner, past row-level security. It is for the projector and the sweeps. */
    readonly dataSource: DataSource,
  ) {}

  static async open(url: string, logger: Logger): Promise<Database> {
    await migrate(url);
    const dataSource = new DataSource({
      type: 'postgres',
      url,
      entities,
      applicationName: 'sessionlog',
      poolSize: POOL_SIZE,
      connectTimeoutMS: CONNECT_TIMEOUT_MS,
      installExtensions: false,
      poolErrorHandler: (err: unknown) => logger.warn({ err }, 'Lost a connection to Postgres'),
      extra: { types: numericBigints, query_timeout: QUERY_TIMEOUT_MS, idleTimeoutMillis: 60_000, keepAlive: true },
    });
    return new Database(url, await dataSource.initialize());
  }

  migrate(): Promise<void> {
    return migrate(this.url);
  }

  close(): Promise<void> {
    return this.dataSource.destroy();
  }

  checkpoint(shard: number): Promise<CheckpointRow | null> {
    return this.dataSource.manager.findOneBy(CheckpointRow, { shard });
  }

  asOwner<T>(key: OwnerKey | SessionKey, work: (scope: Scope) => Promise<T>): Promise<T> {
    return this.scoped('owner', key.ownerHash, () => '', work);
  }

  asTenant<T>(key: TenantKey, work: (scope: Scope) => Promise<T>): Promise<T> {
    return this.scoped('tenant', key.tenantHash, () => '', work);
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
    return this.scoped('owner', key.ownerHash, statements, work);
  }

  /**
   * Runs `work` with a connection that holds an advisory lock, which goes when the process does. If somebody else
   * holds it: waits its turn, stands by until the signal aborts, or with `wait: false` returns null at once.
   * `lost` aborts if the connection fails. Work that does not use it every few seconds asks for a `heartbeat`.
   */
  async exclusively<T>(
    lock: number,
    options: { wait: boolean | AbortSignal; heartbeat?: boolean },
    work: (client: ClientBase, lost: AbortSignal) => Promise<T>,
  ): Promise<T | null> {
    const lost = new AbortController();
    const client = new Client({
      connectionString: this.url,
      application_name: 'sessionlog',
      types: numericBigints,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      query_timeout: LOCKED_QUERY_TIMEOUT_MS,
    }).on('error', (error) => lost.abort(error));
    let heartbeat: NodeJS.Timeout | undefined;
    try {
      await client.connect();
      await client.query(`
        SET jit = off; SET idle_session_timeout = ${SILENT_HOLDER_MS};
        SET idle_in_transaction_session_timeout = ${SILENT_HOLDER_MS}`);
      if (!(await takeLock(client, lock, options.wait))) return null;

      let beating = false;
      heartbeat = setInterval(() => {
        if (beating || !options.heartbeat) return;
        beating = true;
        client.query('').then(
          () => (beating = false),
          (error: unknown) => lost.abort(error),
        );
      }, SILENT_HOLDER_MS / 4);
      return await work(client, lost.signal);
    } finally {
      clearInterval(heartbeat);
      await client.end();
    }
  }

  /** If the statements fail, the connection is closed, so it is never taken for prepared when it is not. */
  private execution(client: Client, { name, text, args }: Prepared): string {
    const names = this.prepared.get(client) ?? new Set();
    const preparation = names.has(name) ? '' : `PREPARE ${name} AS ${text};`;
    this.prepared.set(client, names.add(name));
    return `${preparation} EXECUTE ${name}(${args.map((arg) => client.escapeLiteral(String(arg))).join()})`;
  }

  private async scoped<Row extends QueryResultRow, T>(
    reach: 'owner' | 'tenant',
    hash: string,
    statements: (client: Client) => string,
    work: (scope: Scope, rows: Row[]) => Promise<T>,
  ): Promise<T> {
    const runner = this.dataSource.createQueryRunner();
    let client: Client | undefined;
    let sound = true;
    try {
      client = (await runner.connect()) as Client;
      const results = (await client.query(`
        BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
        SET LOCAL ROLE sessionlog_reader; SET LOCAL jit = off;
        SET LOCAL sessionlog.${reach} = ${client.escapeLiteral(hash)}; ${statements(client)}`)) as unknown as QueryResult<Row>[];
      return await work({ client, manager: runner.manager }, results.at(-1)?.rows ?? []);
    } catch (error) {
      sound = error instanceof Refused || error instanceof Outage;
      throw sound ? error : new Outage('Postgres cannot be read.', error);
    } finally {
      // Nothing was written, so the answer need not wait for this.
      void endTransaction(client, sound).then(() => runner.release());
    }
  }
}

/** A connection in an unknown state must never serve another caller, so it is closed. */
async function endTransaction(client: Client | undefined, sound: boolean): Promise<void> {
  const ended = sound && (await client?.query('ROLLBACK').catch(() => undefined));
  if (!ended) void client?.end();
}

async function takeLock(client: Client, lock: number, wait: boolean | AbortSignal): Promise<boolean> {
  const take = wait === true ? 'true AS held FROM pg_advisory_lock($1, $2)' : 'pg_try_advisory_lock($1, $2) AS held';
  for (;;) {
    const { rows } = await client.query<{ held: boolean }>(`SELECT ${take}`, [LOCK_SPACE, lock]);
    if (rows[0]?.held) return true;
    if (typeof wait === 'boolean' || wait.aborted) return false;
    await sleep(STANDBY_POLL_MS);
  }
}

/** On a connection of its own, without a time limit. Copies that start together take turns. */
async function migrate(url: string): Promise<void> {
  const dataSource = await new DataSource({
    type: 'postgres',
    url,
    migrations,
    installExtensions: false,
    connectTimeoutMS: CONNECT_TIMEOUT_MS,
    poolErrorHandler: () => undefined,
  }).initialize();
  try {
    await dataSource.createQueryRunner().query('SELECT pg_advisory_lock($1, $2)', [LOCK_SPACE, locks.migration]);
    await dataSource.runMigrations({ transaction: 'all' });
    const applied = await dataSource.query<unknown[]>('SELECT FROM migrations');
    if (applied.length > migrations.length) throw new Misconfigured('The database was migrated by a later sessionlog.');
  } finally {
    await dataSource.destroy();
  }
}
