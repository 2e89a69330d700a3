import { SCOPES, signToken } from '#auth';
import { writeConnection, type Connection } from '../data-dir/connection';
import { readKeyring } from '../data-dir/keys';
import type { Layout } from '../data-dir/layout';
import { DEFAULT_CALLER, readSecrets } from '../data-dir/secrets';
import type { Env } from '../data-dir/services-env';
import { messageOf, printProgress } from '../output';
import type { LocalServers } from '../servers/local-servers';
import { callerOptions } from '../servers/nats-config';

const CHECK_EVERY_MS = 250;
const TOKEN_TTL_SECONDS = 7 * 86_400;
const RENEW_AFTER_MS = 86_400_000;

/** Writes connection.json, and again when a server has been replaced, the keys rotate or the token ages. */
export async function keepConnectionCurrent(layout: Layout, env: Env, servers: LocalServers, url: string) {
  const nats = await natsOptions(layout, servers);
  let issued = { token: '', kid: '', atMs: 0 };
  let written = '';

  async function refresh(): Promise<Connection> {
    // While the keys cannot be read, the services keep their last ones too, and say so.
    const keyring = await readKeyring(layout.root, env).catch((error: unknown) => {
      if (!issued.token) throw error;
    });
    if (keyring && (keyring.signing[0].kid !== issued.kid || Date.now() - issued.atMs > RENEW_AFTER_MS)) {
      const request = { tenant: 'local', principal: 'me', scopes: SCOPES, ttlSeconds: TOKEN_TTL_SECONDS };
      issued = { token: await signToken(keyring, request), kid: keyring.signing[0].kid, atMs: Date.now() };
    }
    const pids = { up: process.pid, nats: servers.nats?.pid ?? null, postgres: servers.postgres?.pid ?? null };
    const connection = { url, token: issued.token, nats, pids };
    if (JSON.stringify(connection) !== written) await writeConnection(layout.root, connection);
    written = JSON.stringify(connection);
    return connection;
  }

  const connection = await refresh();
  let refreshing: Promise<unknown> | undefined;
  const timer = setInterval(() => {
    refreshing ??= refresh()
      .catch((error: unknown) => printProgress(`Cannot update connection.json: ${messageOf(error)}`))
      .finally(() => (refreshing = undefined));
  }, CHECK_EVERY_MS);

  return {
    connection,
    async stop() {
      clearInterval(timer);
      await refreshing;
    },
  };
}

async function natsOptions(layout: Layout, { nats, natsUrl }: LocalServers): Promise<Connection['nats']> {
  const caller = nats && (await readSecrets(layout)).natsCallers.find(({ user }) => user === DEFAULT_CALLER);
  if (caller) return callerOptions(caller, nats.port);
  // The services' own credentials are not a caller's to have.
  const servers = natsUrl.split(',').map((server) => server.trim().replace(/\/\/.*@/, '//'));
  return { servers };
}
