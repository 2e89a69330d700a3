import { escapeIdentifier } from 'pg';
import { DataSource, MigrationExecutor } from 'typeorm';
import { Misconfigured } from '#domain';
import { CONNECT_TIMEOUT_MS, Connector } from '../connection';
import { exclusively, locks, SILENT_HOLDER_MS } from '../locks';
import { migrations } from './migrations';
import { placeTables } from './placement';
import { provideReader, type Reader, renameReaderIn } from './reader-role';

/** Where a deployment's tables are, and who reads them. */
export interface Home extends Reader {
  readonly schema: string;
}

/** Postgres's codes for a missing right, and for a table or a function whose name is taken. No wait mends these. */
const NOT_OURS_TO_MEND = ['42501', '42P07', '42723'];

/**
 * Copies that start together take turns. A migration may take as long as it needs, but not wait long for a table,
 * since every query would queue behind it. It ends when its lock's connection does, as on a link that has gone silent.
 */
export async function migrate(url: string, schemaInUse?: string): Promise<Home> {
  const connector = new Connector(url);
  const home = await exclusively(connector, locks.migration, { wait: true, heartbeat: true }, async (_, lost) => {
    lost.addEventListener('abort', () => connector.cutAll());
    const dataSource = await new DataSource({
      type: 'postgres',
      url: connector.url,
      migrations,
      installExtensions: false,
      connectTimeoutMS: CONNECT_TIMEOUT_MS,
      poolErrorHandler: () => undefined,
      extra: connector.config,
    }).initialize();
    try {
      return await bringUpToDate(dataSource, connector.settings, schemaInUse).catch(explainRefusal);
    } finally {
      await dataSource.destroy();
    }
  });
  return home as Home;
}

/** In one transaction: after a failure, which closes the connection, the former release finds all as it was. */
async function bringUpToDate(dataSource: DataSource, settings: string, schemaInUse?: string): Promise<Home> {
  const runner = dataSource.createQueryRunner();
  await runner.query(`${settings} SET lock_timeout = ${SILENT_HOLDER_MS}`);
  await runner.startTransaction();
  const placement = await placeTables(runner, schemaInUse);
  const { schema } = placement;
  await runner.query(`SET LOCAL search_path = ${escapeIdentifier(schema)}`);
  const reader = await provideReader(runner, placement);

  renameReaderIn(runner, reader.reader);
  await new MigrationExecutor(dataSource.setOptions({ schema }), runner).executePendingMigrations();
  const applied = await runner.manager.query<unknown[]>('SELECT FROM migrations');
  if (applied.length > migrations.length) throw new Misconfigured('The database was migrated by a later sessionlog.');
  await runner.commitTransaction();
  return { schema, ...reader };
}

function explainRefusal(error: Error & { code?: string }): never {
  if (!NOT_OURS_TO_MEND.includes(error.code ?? '')) throw error;
  throw new Misconfigured(
    `Postgres refuses to set up the tables: ${error.message}. The database user needs a schema named sessionlog ` +
      'to itself, and must be a member of its reader role.',
    { cause: error },
  );
}
