import type { ClientBase } from 'pg';
import type { LoggedCommit } from '../projector/projector';
import { insertRows } from '../projector/store-batch';
import { feedKeyOf } from './feed-rows';

// A tombstone names nobody, so each incarnation's key is noted when it is first seen. It ends with the next tombstone,
// or with a snapshot of another incarnation if that was lost.
const END_INCARNATIONS = `
  WITH ended AS (
    SELECT DISTINCT ON (k.session_hash, k.session) k.session_hash, k.session, e.tenant_hash, e.position, e.at
    FROM json_to_recordset($1) AS e(session_hash text, tenant_hash text, session text, position bigint, at bigint)
    JOIN feed_sessions k ON k.session_hash = e.session_hash AND k.position < e.position AND k.session IS DISTINCT FROM e.session
    WHERE k.session_hash = ANY($2) ORDER BY k.session_hash, k.session, e.position
  ), dropped AS (
    DELETE FROM feed_sessions k USING ended e
    WHERE k.session_hash = ANY($2) AND (k.session_hash, k.session) = (e.session_hash, e.session)
  )
  INSERT INTO feed_forgotten SELECT tenant_hash, $3, position, session, at, $4 FROM ended ON CONFLICT DO NOTHING`;

const NOTE_TOMBSTONE = `
  INSERT INTO feed_shards AS s (shard, last_tombstone, missed_through) VALUES ($1, $2, $3)
  ON CONFLICT (shard) DO UPDATE SET last_tombstone = greatest(s.last_tombstone, $2),
    missed_through = CASE WHEN s.last_tombstone < $3 THEN $3 ELSE s.missed_through END`;

/**
 * Records the sessions that these commits of one shard forget. `lastDestroyed` gives the shard's last tombstone that
 * may be gone from the log. If the feed has not met that one, Postgres is a new or an older copy, and has missed some.
 */
export async function recordForgettings(
  client: ClientBase,
  shard: number,
  commits: readonly LoggedCommit[],
  lastDestroyed: () => Promise<number>,
): Promise<void> {
  const sightings = commits
    .filter(({ commit }) => commit.isTombstone || commit.attributes?.forkingAtMs === null)
    .map(({ address: { sessionHash, tenantHash }, position, commit: { attributes, counters } }) => ({
      ...{ session_hash: sessionHash, tenant_hash: tenantHash, position, at: counters.atMs },
      session: attributes && feedKeyOf(sessionHash, attributes),
    }));
  if (sightings.length === 0) return;

  await insertRows(
    client,
    'feed_sessions',
    sightings.filter(({ session }) => session),
  );
  const hashes = sightings.map(({ session_hash }) => session_hash);
  await client.query(END_INCARNATIONS, [JSON.stringify(sightings), hashes, shard, Date.now()]);
  const tombstone = sightings.findLast(({ session }) => !session);
  if (tombstone) await client.query(NOTE_TOMBSTONE, [shard, tombstone.position, await lastDestroyed()]);
}
