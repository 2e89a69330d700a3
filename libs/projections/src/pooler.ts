import type { Client } from 'pg';
import { Misconfigured } from '#domain';
import { CONNECT_TIMEOUT_MS, type Connector, hangUp } from './connection';

const ROUNDS = 3;

/**
 * Locks, settings and prepared statements need each connection to keep one server process to itself. A pooler that
 * lends them out by the transaction gives two clients the same one, if it reuses the latest, or one client two, if
 * it goes round. Asking changes nothing on connections that another application may get next.
 */
export async function refuseTransactionPooler(connector: Connector): Promise<void> {
  const probes = [0, 1].map(() => ({
    client: connector.newClient(CONNECT_TIMEOUT_MS).on('error', () => undefined),
    pids: new Set<number | undefined>(),
  }));
  try {
    for (const { client } of probes) await client.connect();
    for (let round = 0; round < ROUNDS; round++) {
      for (const { client, pids } of probes) pids.add(await pidOf(client)).add(await pidOf(client));
    }
  } finally {
    await Promise.all(probes.map(({ client }) => hangUp(client)));
  }
  const seen = probes.flatMap(({ pids }) => [...pids]);
  if (seen.length === probes.length && new Set(seen).size === probes.length) return;
  throw new Misconfigured(
    'SESSIONLOG_DATABASE_URL leads to a pooler in transaction mode or statement mode, such as PgBouncer with ' +
      "pool_mode = transaction. The services' locks need session mode. Use that, or connect to Postgres itself.",
  );
}

async function pidOf(client: Client): Promise<number | undefined> {
  return (await client.query<{ pid: number }>('SELECT pg_backend_pid() AS pid')).rows[0]?.pid;
}
