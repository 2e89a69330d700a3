import { SessionlogClient } from '#client';
import { join } from 'node:path';
import { layoutOf } from '../../../apps/cli/src/data-dir/layout';
import { ownDataDir } from '../../../apps/cli/src/servers/local-servers';
import { eventually, freePort, startStack } from '../../support';
import { closeTerminals, DEFAULT_URL, follow } from '../../support/manual';
import { newDataDir, withServers } from '../../support/servers';

afterEach(closeTerminals);

// These guides act on a whole deployment, so each has its own.

it('"Going to production"', async () => {
  const [dataDir, port] = [await newDataDir(), await freePort()];
  await ownDataDir(layoutOf(dataDir));

  await withServers(dataDir, async ({ natsUrl, databaseUrl }) => {
    const guide = follow('docs/guides/production.md', {
      env: { SESSIONLOG_PORT: String(port) },
      replace: {
        'nats://sessionlog:PASSWORD@nats.internal:4222': `'${natsUrl}'`,
        'postgres://sessionlog:PASSWORD@db.internal/sessionlog': `'${databaseUrl}'`,
        [DEFAULT_URL]: `http://127.0.0.1:${port}`,
      },
    });
    try {
      await guide.next();
      guide.startNext();
      expect(JSON.parse(await guide.next())).toMatchObject({ status: 'ok' });
      expect(await guide.next()).toMatch(/5000000000 +90 days.* acme\n/);
      expect(JSON.parse(await guide.next())).toMatchObject({ first_seq: 1 });
      expect(await guide.next()).toContain(`Backed up to ${guide.cwd}/backups/`);
      expect(guide.stepsLeft()).toEqual([]);
    } finally {
      await closeTerminals();
    }
  });
}, 180_000);

it('"A bad day"', async () => {
  let stack = await startStack();
  const guide = follow('docs/guides/bad-day.md', { dataDir: stack.dataDir, replace: { [DEFAULT_URL]: stack.url } });
  const history = (token = stack.connection.token) =>
    new SessionlogClient({ url: stack.url, token }).history('helpdesk');
  const becomes = (availability) => eventually(async () => expect(await history()).toMatchObject({ availability }));

  try {
    await guide.next();
    expect(JSON.parse(await guide.next())).toMatchObject({ status: 'ok' });
    expect(await guide.next()).toContain('My password is hunter2');

    await guide.next();
    const leaked = await guide.run('printf $LEAKED');
    await eventually(() => expect(history(leaked)).rejects.toMatchObject({ code: 'UNAUTHENTICATED' }));

    await guide.next();
    await becomes('aged_out');
    expect(await guide.next()).toContain('"before":{}');
    await becomes('retained');

    await guide.next();
    await guide.next();
    expect(guide.stepsLeft()).toEqual([]);

    await stack.stop();
    stack = await startStack({ dataDir: join(guide.cwd, 'restored') });
    expect((await history(leaked)).messages[0].data.content).toBe('My password is hunter2');
  } finally {
    await stack.stop();
  }
}, 180_000);
