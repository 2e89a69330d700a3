import { spawn } from 'node:child_process';
import { mkdir, statfs } from 'node:fs/promises';
import { connect } from 'node:net';
import { writePrivateFile } from '../data-dir/json-file';
import type { Layout } from '../data-dir/layout';
import { withLock } from '../data-dir/lock';
import { readSecrets } from '../data-dir/secrets';
import { obtainNats } from '../programs/nats';
import { compareVersions } from '../programs/obtain';
import { callersConfig, natsConfig, SERVICES_USER } from './nats-config';
import { LOOPBACK } from './ports';
import type { ServerSpec } from './supervised-server';

export function readSyncInterval(env: NodeJS.ProcessEnv): string | undefined {
  const value = env.SESSIONLOG_NATS_SYNC || undefined;
  if (value === undefined || /^(always|[1-9]\d*(ms|s|m))$/.test(value)) return value;
  throw new Error(`SESSIONLOG_NATS_SYNC must be "always" or a time such as 10s, not "${value}"`);
}

export async function prepareNats(layout: Layout, syncInterval?: string, signal?: AbortSignal): Promise<ServerSpec> {
  const program = await obtainNats(signal);
  if (syncInterval && compareVersions(program.version, '2.10.0') < 0) {
    throw new Error(`SESSIONLOG_NATS_SYNC needs nats-server 2.10 or later, and ${program.path} is ${program.version}`);
  }
  await mkdir(layout.natsStore, { recursive: true, mode: 0o700 });
  const { blocks, bsize } = await statfs(layout.natsStore);
  const { natsServices } = await withLock(layout.editLock, async () => {
    const secrets = await readSecrets(layout);
    await writePrivateFile(layout.natsConfig, natsConfig(secrets, blocks * bsize, syncInterval));
    await writePrivateFile(layout.callersConfig, callersConfig(secrets));
    return secrets;
  });

  return {
    name: 'nats',
    launch: (port, logFd) =>
      spawn(program.path, ['--config', layout.natsConfig, '--addr', LOOPBACK, '--port', String(port)], {
        cwd: layout.natsStore,
        env: program.env,
        detached: true,
        stdio: ['ignore', logFd, logFd],
      }),
    isReady: async (port) => (await tryLogin(port, SERVICES_USER, natsServices)) === 'accepted',
  };
}

/** A login tells our server from a stranger on the same port, and shows whether a reload has taken effect. */
export function tryLogin(port: number, user: string, pass: string): Promise<'accepted' | 'refused' | 'no answer'> {
  return new Promise((resolve) => {
    const socket = connect(port, LOOPBACK).setEncoding('utf8');
    let heard = '';
    socket.setTimeout(2_000, () => socket.destroy());
    socket.once('data', () => socket.write(`CONNECT ${JSON.stringify({ user, pass, verbose: false })}\r\nPING\r\n`));
    socket.on('data', (text: string) => {
      heard += text;
      if (heard.includes('\nPONG')) resolve('accepted');
      else if (heard.includes("\n-ERR 'Authorization")) resolve('refused');
      else return;
      socket.destroy();
    });
    socket.on('error', () => undefined).on('close', () => resolve('no answer'));
  });
}
