import { DataSource } from 'typeorm';
import { Misconfigured } from '#domain';
import { CONNECT_TIMEOUT_MS, Connector } from '../connection';
import { exclusively, locks, SILENT_HOLDER_MS } from '../locks';
import { migrations } from './migrations';

/**
 * Copies that start together take turns. A migration may take as long as it needs, but not wait long for a table,
 * since every query would queue behind it. It ends when its lock's connection does, as on a link that has gone silent.
 */
export async function migrate(url: string): Promise<void> {
  const connector = new Connector(url);
  await exclusively(connector, locks.migration, { wait: true, heartbeat: true }, async (_, lost) => {
    lost.addEventListener('abort', () => connector.cutAll());
    const dataSource = await new DataSource({
      type: 'postgres',
      url,
      migrations,
      installExtensions: false,
      connectTimeoutMS: CONNECT_TIMEOUT_MS,
      poolErrorHandler: () => undefined,
      extra: { ...connector.config, lock_timeout: SILENT_HOLDER_MS },
    }).initialize();
    try {
      await dataSource.runMigrations({ transaction: 'all' });
      const applied = await dataSource.query<unknown[]>('SELECT FROM migrations');
      if (applied.length > migrations.length)
        throw new Misconfigured('The database was migrated by a later sessionlog.');
    } finally {
      await dataSource.destroy();
    }
  });
}
