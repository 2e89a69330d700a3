import { DataSource } from 'typeorm';
import { Misconfigured } from '#log';
import { CONNECT_TIMEOUT_MS } from '../connection';
import { LOCK_SPACE, locks } from '../locks';
import { migrations } from './migrations';

/** On a connection of its own, without a time limit. Copies that start together take turns. */
export async function migrate(url: string): Promise<void> {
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
