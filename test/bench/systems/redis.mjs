import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { startPeer } from './postgres.mjs';
import { startProgram } from './processes.mjs';

/** Undefined if there is no redis-server on the path. */
export const redisVersion = () => /v=(\S+)/.exec(spawnSync('redis-server', ['--version']).stdout ?? '')?.[1];

/** Fastify with Redis and Postgres. Redis keeps nothing on disk, as NATS keeps no draft there. */
export async function startRedisPeer() {
  const port = await freePort();
  const args = ['--bind', '127.0.0.1', '--port', String(port), '--save', '', '--appendonly', 'no'];
  const redis = await startProgram('redis-server', args, /Ready to accept connections/);
  const peer = await startPeer('redis-streams.mjs', `redis://127.0.0.1:${port}`);
  return { ...peer, pids: [...peer.pids, redis.pid], stop: () => peer.stop().finally(redis.stop) };
}

/** To Redis, port 0 means no TCP at all. */
async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
