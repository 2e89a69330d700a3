import { logStreamName } from '#log';
import { eventually } from '../../support';
import { sql } from '../../support/api';
import { withNats } from './nats';
import type { Deployment } from './deployment';

const TABLES = ['sessions', 'commits', 'generations', 'leases'];

/** The rows of the projection, once it has all of the log. */
async function rowsOf({ natsUrl, databaseUrl, shape }: Deployment): Promise<Set<string>> {
  for (let shard = 0; shard < shape.shards; shard++) {
    await eventually(async () => {
      const { state } = await withNats(natsUrl, (manager) => manager.streams.info(logStreamName(shard)));
      const [{ position }] = await sql({ databaseUrl }, 'SELECT position FROM checkpoints WHERE shard = $1', [shard]);
      return Number(position) === state.last_seq;
    });
  }
  // A rebuild starts a pruned session in mid-chain, and notes that in `broken_through`. `whole` says if it matters.
  const query = TABLES.map(
    (table) => `SELECT '${table} ' || (to_jsonb(t) - 'broken_through')::text AS row FROM ${table} t`,
  );
  return new Set((await sql({ databaseUrl }, query.join(' UNION ALL '))).map(({ row }) => row));
}

/** Rebuilds the projection, and gives the rows that are not the same afterwards. Clients must have finished. */
export async function differencesFromRebuild(deployment: Deployment) {
  const sweepers = deployment.services.filter(({ role }) => role === 'retention');
  await Promise.all(sweepers.map((member) => member.stop()));

  const before = await rowsOf(deployment);
  const verified = await deployment.cli('verify');
  const rebuilt = await deployment.cli('rebuild');
  if (rebuilt.code !== 0) throw new Error(`rebuild failed: ${rebuilt.stderr}`);
  const after = await rowsOf(deployment);

  await Promise.all(sweepers.map((member) => member.start()));
  const only = (rows: Set<string>, others: Set<string>) => [...rows].filter((row) => !others.has(row));
  return { rows: before.size, verified, dropped: only(before, after), added: only(after, before) };
}
