import { buckets, logStreamName } from '#broker';
import { STAND_IN_TAG } from '#projections';
import { eventually } from '../../support';
import { sql } from '../../support/api';
import type { Deployment } from './deployment';
import { withNats } from './nats';

const TABLES = ['sessions', 'commits', 'generations', 'leases', 'blob_names'];
const IS_STAND_IN = `${STAND_IN_TAG} = ANY(tags)`;

/** Whether Postgres has all that the log has. */
export async function isProjected({ natsUrl, databaseUrl, shape }: Deployment): Promise<boolean> {
  const checkpoints = await sql({ databaseUrl }, 'SELECT position FROM checkpoints ORDER BY shard');
  return withNats(natsUrl, async (manager) => {
    for (let shard = 0; shard < shape.shards; shard++) {
      const { state } = await manager.streams.info(logStreamName(shard));
      if (Number(checkpoints[shard].position) !== state.last_seq) return false;
    }
    return true;
  });
}

/** Waits until nothing is being mended, and the log has as many commits and bucket entries as Postgres. */
export function settled(deployment: Deployment): Promise<unknown> {
  const check = async (manager) => {
    const mending = `
      SELECT shard FROM checkpoints WHERE log_kept_through IS NOT NULL OR missed_through > 0 OR position < rebuild_until
      UNION ALL SELECT shard FROM divergences`;
    const sessions = await sql(
      deployment,
      `
      SELECT 'sessionlog.log.' || concat_ws('.', shard, tenant_hash, owner_hash, session_hash) AS subject, shard,
        commit - (profile->'removed'->>'firstCommit')::integer + 1
          - (SELECT count(*) FROM commits c WHERE c.session_hash = s.session_hash AND ${IS_STAND_IN}) AS retained FROM sessions s`,
    );
    const checkpoints = await sql(deployment, 'SELECT shard, position FROM checkpoints');
    expect(checkpoints).toHaveLength(deployment.shape.shards);
    for (const { shard, position } of checkpoints) {
      const { state } = await manager.streams.info(logStreamName(shard), { subjects_filter: '>' });
      expect(state.last_seq).toBeGreaterThanOrEqual(Number(position));
      expect(state.last_seq - Number(position)).toBeLessThan(20);
      const lacking = sessions.filter(
        (row) => row.shard === shard && (state.subjects?.[row.subject] ?? 0) < Number(row.retained),
      );
      expect(lacking).toEqual([]);
      const mark = await manager.streams.getMessage(`KV_${buckets.meta}`, {
        last_by_subj: `$KV.${buckets.meta}.removed.${shard}`,
      });
      expect(mark.json().position).toBeLessThanOrEqual(Number(position));
    }
    for (const bucket of [buckets.policies, buckets.revocations]) {
      const saved = await sql(deployment, 'SELECT FROM bucket_entries WHERE bucket = $1', [bucket]);
      expect((await manager.streams.info(`KV_${bucket}`)).state.messages).toBe(saved.length);
    }
    expect(await sql(deployment, mending)).toEqual([]);
  };
  return eventually(() => withNats(deployment.natsUrl, check), { timeoutMs: 180_000, everyMs: 250 });
}

/** The rows of the projection, once it has all of the log. */
async function rowsOf(deployment: Deployment): Promise<Set<string>> {
  await eventually(() => isProjected(deployment));
  // A rebuild starts a pruned session in mid-chain, and notes that in `broken_through`. `whole` says if it matters.
  // Nor does the log know any more where a redacted commit lay.
  const ignored = (table) =>
    table === 'commits' ? `CASE WHEN ${IS_STAND_IN} THEN 'position' ELSE '' END` : "'broken_through'";
  const query = TABLES.map(
    (table) => `SELECT '${table} ' || (to_jsonb(t) - ${ignored(table)})::text AS row FROM ${table} t`,
  );
  return new Set((await sql(deployment, query.join(' UNION ALL '))).map(({ row }) => row));
}

/** Rebuilds the projection, and gives the rows that are not the same afterwards. Clients must have finished. */
export async function differencesFromRebuild(deployment: Deployment) {
  const sweepers = deployment.services.filter(({ role }) => role === 'retention' || role === 'session-lifecycle');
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
