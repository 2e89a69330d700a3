import { DataSource } from 'typeorm';
import { migrations } from '../../../libs/projections/src/schema/migrations';
import { runCli, startStack } from '../../support';
import { ok, sql, Tenant, User } from '../../support/api';
import { newDataDir, withServers } from '../../support/servers';

jest.setTimeout(180_000);

it('brings the first schema up to date, with its rows, and refuses a later one', async () => {
  const dataDir = await newDataDir();
  const first = await startStack({ dataDir });
  const ada = await new Tenant(first).user('ada');
  await ok(ada.append('chat', ['a', 'b'], { durability: 'projected' }));
  const before = await ok(ada.messages('chat'));
  expect(before.messages).toHaveLength(2);
  await first.stop();

  await withServers(dataDir, async (servers) => {
    const source = await new DataSource({ type: 'postgres', url: servers.databaseUrl, migrations }).initialize();
    for (let left = migrations.length; left > 1; left--) await source.undoLastMigration();
    await source.destroy();
    expect(await sql(servers, 'SELECT name FROM migrations')).toHaveLength(1);
    expect(await sql(servers, 'SELECT events FROM commits')).toEqual([{ events: 2 }]);
  });
  const second = await startStack({ dataDir });
  try {
    expect(await ok(new User(second, ada.token).messages('chat'))).toEqual(before);
  } finally {
    await second.stop();
  }

  await withServers(dataDir, (servers) =>
    sql(servers, "INSERT INTO migrations VALUES (DEFAULT, 1999999999999, 'Later')"),
  );
  expect(await runCli(['up', '--port', '0'], { dataDir })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('migrated by a later sessionlog'),
  });
});
