import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Bus } from '#broker';
import { readSettings } from '../../libs/runtime/src/settings';
import { Member } from '../faults/harness/member';
import { eventually } from './eventually';
import { tempDir } from './scratch';
import { freePort, natsServerPath } from './servers';

const leftOpen: (() => Promise<unknown>)[] = [];

/** Servers and connections last until the end of their test. */
export async function closeOwnNats(): Promise<void> {
  for (const close of leftOpen.splice(0).reverse()) await close();
}

/** A nats-server with JetStream, and whatever else `config` says. */
export async function startNats(config: string, jetstream: string | null = '') {
  const [folder, port, program] = [tempDir(), await freePort(), await natsServerPath()];
  const file = join(folder, 'nats.conf');
  const write = (text: string) => {
    const store = jetstream === null ? '' : `jetstream { store_dir: "${folder}"\n${jetstream} }`;
    writeFileSync(file, `listen: 127.0.0.1:${port}\nmax_payload: 8MB\n${store}\n${text}\n`);
  };
  const times = (line: string) => member.output().split(line).length - 1;
  const member = new Member({
    name: 'nats',
    role: 'nats',
    logFile: join(folder, 'nats.log'),
    launch: (log) => spawn(program, ['--config', file], { stdio: ['ignore', log, log] }),
    isReady: async () =>
      times('Server is ready') === times('Starting nats-server') && times('Server is ready') > starts,
  });
  let starts = -1;
  const start = (text: string) => (write(text), (starts += 1), member.start());
  leftOpen.push(() => member.kill());
  await start(config);

  return {
    address: `127.0.0.1:${port}`,
    url: `nats://127.0.0.1:${port}`,
    restart: (text = config) => member.stop().then(() => start(text)),
    async reload(text: string) {
      const before = times('Reloaded server configuration');
      write(text);
      process.kill(member.pid, 'SIGHUP');
      await eventually(() => times('Reloaded server configuration') > before);
    },
  };
}

export const withPrefix = (variables: Record<string, unknown>) =>
  Object.fromEntries(Object.entries(variables).map(([name, value]) => [`SESSIONLOG_${name}`, String(value)]));

/** Connects as a service with these settings would. They are named without `SESSIONLOG_`. */
export async function connectWith(variables: Record<string, unknown>) {
  const settings = readSettings(withPrefix(variables));
  const warnings: string[] = [];
  const logger = { debug() {}, info() {}, error() {}, warn: (_, message) => void warnings.push(message) };
  const bus = await Bus.connect(settings.natsUrl, 'test', logger, settings.natsLogin);
  leftOpen.push(() => bus.close());
  return { bus, settings, warnings };
}
