import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import {
  clusterServerPath,
  eventually,
  freePort,
  natsServerPath,
  runCli,
  startCli,
  startPostgres,
  tempDir,
} from '../../support';
import { newSeaweed } from '../../support/s3';

const ROOT = join(__dirname, '../../..');

export const compose = [['docker-compose'], ['docker', 'compose']].find(
  ([program, ...args]) => spawnSync(program, [...args, 'version']).status === 0,
);

export function makeEnvFile() {
  const file = join(tempDir(), 'env');
  execFileSync(join(ROOT, 'deploy/make-env.sh'), [file]);
  return file;
}

/** The services as Compose itself resolves them. */
export function composeConfig(files: string[], envFile: string) {
  const [program, ...args] = compose;
  const flags = ['--env-file', envFile, ...files.flatMap((file) => ['-f', file])];
  const options = { cwd: ROOT, encoding: 'utf8', stdio: 'pipe' } as const;
  return JSON.parse(execFileSync(program, [...args, ...flags, 'config', '--format', 'json'], options)).services;
}

/**
 * Runs each container's command, with its environment and files, as a plain process. Only what a container would
 * isolate is rewritten: each host and port becomes a loopback port, and each volume a folder. Postgres is the tests' own.
 */
export async function runAsProcesses(services) {
  const serverPath = services['nats-2'] ? clusterServerPath : natsServerPath;
  const [postgres, natsServer] = await Promise.all([startPostgres(), serverPath()]);
  const ports = {};
  for (const name of Object.keys(services)) {
    for (const port of [4222, 6222, 7400, 8222, 8333, 9400]) ports[`${name}:${port}`] = await freePort();
  }
  const volumes = {};

  function localise(name, text) {
    if (text.startsWith('postgres://')) return postgres.databaseUrl;
    if (text === '0.0.0.0') return '127.0.0.1';
    if (ports[`${name}:${text}`]) return String(ports[`${name}:${text}`]);
    const mount = services[name].volumes.find(({ target }) => text.replace(/^"/, '').startsWith(target));
    if (mount)
      return text.replace(mount.target, mount.type === 'bind' ? mount.source : (volumes[mount.source] ??= tempDir()));
    return text.replace(/([\w.-]+):(\d{4})\b/g, (address, host, port) => {
      const local = ports[`${/^\d/.test(host) ? name : host}:${port}`];
      return local ? `127.0.0.1:${local}` : address;
    });
  }
  const commandOf = (name) => services[name].command.map((word) => localise(name, word));
  const envOf = (name) =>
    Object.fromEntries(Object.entries(services[name].environment).map(([key, value]) => [key, localise(name, value)]));

  async function isHealthy(name) {
    const [, program, ...args] = services[name].healthcheck.test.map((word) => localise(name, word));
    if (program === 'wget') return (await fetch(args.at(-1))).ok;
    return (await once(spawn(process.execPath, args, { stdio: 'ignore' }), 'exit'))[0] === 0;
  }

  const running = (word) => Object.keys(services).filter((name) => services[name].command.includes(word));
  const brokers = running('nats-server').map((name) => {
    const child = spawn(natsServer, commandOf(name).slice(1), { env: envOf(name), stdio: 'ignore' });
    return { child, exited: once(child, 'exit') };
  });
  const apps = [];
  const { s3 } = services;
  const seaweed =
    s3 &&
    (await newSeaweed({
      args: s3.command.map((word) => word.replace('=/data', `=${tempDir()}`).replace('0.0.0.0', '127.0.0.1')),
      env: s3.environment,
      port: ports['s3:8333'],
    }));
  seaweed?.launch();

  return {
    url: `http://127.0.0.1:${ports['gateway:7400']}`,
    natsAddress: `127.0.0.1:${ports['nats:4222']}`,
    cli: (...args) => runCli(args, { env: envOf('cli'), cwd: tempDir() }),
    async untilHealthy() {
      for (const name of [...running('nats-server'), ...running('-s3')]) await eventually(() => isHealthy(name));
      expect(await runCli(commandOf('cli'), { env: envOf('cli') })).toMatchObject({ code: 0 });
      apps.push(...running('serve').map((name) => startCli(commandOf(name), { env: envOf(name) })));
      await Promise.all(apps.map((app) => app.printed(/is ready/)));
      for (const name of running('serve')) await eventually(() => isHealthy(name));
    },
    /** Gives the services' exit codes. */
    async stop() {
      const ended = await Promise.all(apps.map((app) => app.stop()));
      brokers.forEach(({ child }) => child.kill('SIGKILL'));
      await Promise.all([postgres.stop(), seaweed?.kill(), ...brokers.map(({ exited }) => exited)]);
      return ended.map(({ code }) => code);
    },
  };
}
