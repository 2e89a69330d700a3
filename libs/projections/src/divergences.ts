import type { ClientBase } from 'pg';
import type { SessionAddress } from '#domain';
import type { DivergenceKind, ProjectedHead } from '#log';
import type { Database } from './database';

// The projector's word does not replace the mender's. Lists call a session unknown while its row is not `whole`.
const SET_ASIDE = `
  WITH recorded AS (
    INSERT INTO divergences VALUES ($1, $2, $3, $4, $5, $6)
    ON CONFLICT (session_hash) DO UPDATE SET kind = excluded.kind, attempt = excluded.attempt
    WHERE excluded.kind <> 'unexplained' RETURNING kind
  )
  UPDATE sessions SET whole = false WHERE session_hash = $1 AND (SELECT kind FROM recorded) <> 'lost'`;

const PROJECTED_HEAD = `
  SELECT coalesce((SELECT position FROM checkpoints WHERE shard = $2), 0) AS checkpoint,
    (SELECT kind FROM divergences WHERE session_hash = $1) AS divergence, profile->>'life' AS incarnation,
    CASE WHEN hash IS NOT NULL THEN json_build_object('position', position, 'hash', hash, 'commit', commit) END AS row
  FROM (SELECT) one LEFT JOIN sessions ON session_hash = $1`;

/** Only a shard's owner may, on the connection that holds its lock. */
export async function setAside(
  client: ClientBase,
  shard: number,
  { sessionHash, tenantHash, ownerHash }: SessionAddress,
  kind: DivergenceKind,
  attempt: string | null = null,
): Promise<void> {
  await client.query(SET_ASIDE, [sessionHash, tenantHash, ownerHash, shard, kind, attempt]);
}

export async function projectedHead(database: Database, address: SessionAddress, shard: number) {
  const [head] = await database.queryFor<[ProjectedHead]>(address, PROJECTED_HEAD, [address.sessionHash, shard]);
  return head;
}

export async function countDivergences({ dataSource }: Database): Promise<{ mending: number; beyond_mending: number }> {
  const [counts] = await dataSource.query<[{ mending: number; beyond_mending: number }]>(`
    SELECT count(*) FILTER (WHERE NOT beyond) AS mending, count(*) FILTER (WHERE beyond) AS beyond_mending
    FROM (SELECT kind IN ('forked', 'broken') AS beyond FROM divergences) kinds`);
  return counts;
}
