import { spawn } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { generateKeyring, signToken } from '#auth';
import { logStreamName } from '#broker';
import { CLI, eventually, freePort, runCli, tempDir } from '../../support';
import { codeCache } from '../../support/code-cache';
import { Link } from './link';
import { Member } from './member';
import { withNats } from './nats';
import { newBrokers, newPostgres } from './servers';

export const SERVICES = ['ingest', 'replay', 'retention', 'session-lifecycle', 'gateway'];

export interface Shape {
  brokers: number;
  /** Of each service. */
  copies: number;
  shards: number;
  /** The first copy of each service reaches the servers through links that can be silenced. */
  proxied?: boolean;
  /** Instead of the one in deploy/. */
  natsConfig?: string;
  env?: Record<string, string>;
}

export const SINGLE: Shape = { brokers: 1, copies: 1, shards: 1 };
export const CLUSTER: Shape = { brokers: 3, copies: 2, shards: 4 };

export type Deployment = Awaited<ReturnType<typeof newDeployment>>;

/** Brokers, Postgres and the five services, each a process of its own on loopback. None is started yet. */
export async function newDeployment(shape: Shape) {
  const logs = process.env.FAULT_LOGS
    ? join(process.env.FAULT_LOGS, `${Date.now()}-${shape.brokers}-nodes`)
    : tempDir();
  mkdirSync(logs, { recursive: true });
  const [brokers, postgres] = await Promise.all([newBrokers(shape.brokers, logs, shape.natsConfig), newPostgres(logs)]);
  const keyring = generateKeyring();
  const env = {
    SESSIONLOG_NATS_URL: brokers.url,
    SESSIONLOG_DATABASE_URL: postgres.url,
    SESSIONLOG_KEYS: JSON.stringify(keyring),
    SESSIONLOG_REPLICAS: String(shape.brokers),
    SESSIONLOG_SHARDS: String(shape.shards),
    SESSIONLOG_SWEEP_SECONDS: '1',
    ...shape.env,
  };

  const cache = codeCache();
  const services: Member[] = [];
  const urls: string[] = [];
  const links: Record<string, { nats: Link; postgres: Link }> = {};
  const operatorUrls: Record<string, string> = {};
  for (const role of SERVICES) {
    for (let copy = 1; copy <= shape.copies; copy++) {
      const name = `${role}-${copy}`;
      const [port, operatorPort] = [await freePort(), await freePort()];
      const ports = { SESSIONLOG_PORT: String(port), SESSIONLOG_METRICS_PORT: String(operatorPort) };
      if (role === 'gateway') urls.push(`http://127.0.0.1:${port}`);
      operatorUrls[name] = `http://127.0.0.1:${operatorPort}`;
      if (shape.proxied && copy === 1)
        links[name] = { nats: await Link.to(brokers.url), postgres: await Link.to(postgres.url) };
      const through = links[name] && {
        SESSIONLOG_NATS_URL: links[name].nats.url,
        SESSIONLOG_DATABASE_URL: links[name].postgres.url,
      };
      services.push(
        new Member({
          name,
          role,
          logFile: join(logs, `${name}.log`),
          launch: (log) =>
            spawn(process.execPath, [...cache.flags, CLI, 'serve', role], {
              env: { ...cache.env, ...env, ...ports, ...through },
              stdio: ['ignore', log, log],
            }),
          isReady: async () => (await fetch(`${operatorUrls[name]}/readyz`)).ok,
        }),
      );
    }
  }
  const servers = [...brokers.members, postgres.member];
  const members = [...servers, ...services];

  return {
    shape,
    logs,
    urls,
    operatorUrls,
    members,
    servers,
    services,
    links,
    brokers: brokers.members,
    natsUrl: brokers.url,
    databaseUrl: postgres.url,
    member: (name: string) => members.find((member) => member.name === name),
    cli: (...args: string[]) => runCli(args, { env, cwd: tempDir() }),
    token: ({ tenant, principal, scope = 'read write' }) =>
      signToken(keyring, { tenant, principal, scopes: scope.split(' '), ttlSeconds: 86_400 }),

    /** All at once, as an orchestrator would: the services have to wait for their servers. */
    start: () => Promise.all(members.map((member) => member.start())),
    ready: () => Promise.all(members.map((member) => member.ready())),
    async destroy() {
      await Promise.all([...[...brokers.members, ...services].map((one) => one.kill())]);
      for (const link of Object.values(links).flatMap(Object.values)) link.close();
      await postgres.member.stop();
    },

    /** Until then, the cluster cannot spare another node. */
    untilReplicated: () =>
      eventually(
        () =>
          withNats(brokers.url, async ({ streams }) => {
            const names = await streams.names().next();
            const all = await Promise.all(names.map((name) => streams.info(name)));
            return all.every(({ cluster }) => cluster.leader && cluster.replicas.every(({ current }) => current));
          }),
        { timeoutMs: 120_000, everyMs: 250 },
      ),

    leaderOf: (shard: number): Promise<Member> =>
      eventually(async () => {
        const { cluster } = await withNats(brokers.url, (manager) => manager.streams.info(logStreamName(shard)));
        return brokers.members.find(({ name }) => name === cluster.leader) ?? false;
      }) as Promise<Member>,
  };
}
