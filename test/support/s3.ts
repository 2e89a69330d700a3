import { spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Member } from '../faults/harness/member';
import { tempDir } from './scratch';
import { freePort } from './servers';

export const hasS3 = !spawnSync('weed', ['version']).error;

if (!hasS3 && process.env.TEST_EVERYTHING) throw new Error('TEST_EVERYTHING is set, and SeaweedFS is not installed');
if (!hasS3) process.stderr.write('Skipping the tests of S3: "weed" of SeaweedFS is not on PATH.\n');

interface Launch {
  args: string[];
  env: Record<string, string>;
  port: number;
}

/** SeaweedFS, on loopback ports of its own. It is not started yet. */
export async function newSeaweed({ args, env, port }: Launch): Promise<Member> {
  const ports = [`-s3.port=${port}`, `-s3.port.grpc=${await freePort()}`];
  for (const part of ['master', 'volume', 'filer'])
    ports.push(`-${part}.port=${await freePort()}`, `-${part}.port.grpc=${await freePort()}`);
  const sockets = [`-filer.localSocket=${join(tempDir(), 'filer')}`, `-s3.localSocket=${join(tempDir(), 's3')}`];
  return new Member({
    name: 's3',
    role: 's3',
    logFile: join(tempDir(), 's3.log'),
    launch: (log) =>
      spawn('weed', [...args, ...ports, ...sockets], {
        env: { PATH: process.env.PATH, ...env },
        stdio: ['ignore', log, log],
      }),
    isReady: async () => (await fetch(`http://127.0.0.1:${port}/healthz`)).ok,
  });
}

/** A running S3 server, and the settings that keep a deployment's blobs there. */
export async function startS3() {
  const [port, secret] = [await freePort(), randomUUID()];
  const args = ['server', `-dir=${tempDir()}`, '-ip=127.0.0.1', '-volume.max=20', '-s3', '-s3.port.iceberg=0'];
  const server = await newSeaweed({ args, env: { AWS_ACCESS_KEY_ID: 'test', AWS_SECRET_ACCESS_KEY: secret }, port });
  await server.start();
  const env = {
    SESSIONLOG_S3_ENDPOINT: `http://127.0.0.1:${port}`,
    SESSIONLOG_S3_BUCKET: 'sessionlog',
    SESSIONLOG_S3_PREFIX: 'first',
    SESSIONLOG_S3_ACCESS_KEY_ID: 'test',
    SESSIONLOG_S3_SECRET_ACCESS_KEY: secret,
  };
  return { server, env };
}
