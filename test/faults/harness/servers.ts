import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { layoutOf } from '../../../apps/cli/src/data-dir/layout';
import { ensureSecrets } from '../../../apps/cli/src/data-dir/secrets';
import { tryLogin } from '../../../apps/cli/src/servers/nats';
import { preparePostgres } from '../../../apps/cli/src/servers/postgres';
import { clusterServerPath, freePort, natsServerPath, tempDir } from '../../support';
import { newDataDir } from '../../support/servers';
import { Member } from './member';

const CONFIGS = join(__dirname, '../../../deploy/nats');
const PASSWORD = 'only-for-tests';

/** Nodes with the configuration that Compose deploys. */
export async function newBrokers(count: number, logs: string, config?: string) {
  const program = await (count > 1 ? clusterServerPath() : natsServerPath());
  const nodes = [];
  while (nodes.length < count) nodes.push({ client: await freePort(), route: await freePort(), store: tempDir() });

  const members = nodes.map(({ client, route, store }, index) => {
    const name = `nats-${index + 1}`;
    const args = ['--name', name, '--config', config ?? join(CONFIGS, count > 1 ? 'cluster.conf' : 'nats.conf')];
    const env = {
      NATS_NAME: name,
      NATS_LISTEN: `127.0.0.1:${client}`,
      NATS_MONITOR: '"127.0.0.1:-1"',
      NATS_STORE: JSON.stringify(store),
      NATS_CLUSTER_LISTEN: `127.0.0.1:${route}`,
      NATS_ROUTES: JSON.stringify(nodes.map((node) => `nats://route:${PASSWORD}@127.0.0.1:${node.route}`)),
      NATS_SERVICES_PASSWORD: PASSWORD,
      NATS_APP_PASSWORD: PASSWORD,
      NATS_ROUTE_PASSWORD: PASSWORD,
    };
    return new Member({
      name,
      role: 'nats',
      store,
      logFile: join(logs, `${name}.log`),
      launch: (log) => spawn(program, args, { env, stdio: ['ignore', log, log] }),
      isReady: async () => (await tryLogin(client, 'sessionlog', PASSWORD)) === 'accepted',
    });
  });
  return { members, url: nodes.map(({ client }) => `nats://sessionlog:${PASSWORD}@127.0.0.1:${client}`).join() };
}

export async function newPostgres(logs: string) {
  const layout = layoutOf(await newDataDir());
  const { postgres: password } = await ensureSecrets(layout);
  const [server, port] = await Promise.all([preparePostgres(layout, password), freePort()]);
  const member = new Member({
    name: 'postgres',
    role: 'postgres',
    store: layout.postgres,
    logFile: join(logs, 'postgres.log'),
    launch: (log) => server.launch(port, log),
    isReady: (pid) => server.isReady(port, pid),
  });
  return { member, url: `postgres://sessionlog:${password}@127.0.0.1:${port}/sessionlog` };
}
