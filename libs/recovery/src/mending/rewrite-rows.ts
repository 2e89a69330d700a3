import type { ClientBase } from 'pg';
import type { SessionAddress } from '#domain';
import { emptyChain, isIntact, type Log } from '#log';
import {
  Batch,
  type Database,
  deletionOf,
  type DeletionRow,
  insertRows,
  type Projected,
  type Projector,
  storeRows,
} from '#projections';
import type { LogSpan } from './mend-session';
import { Overtaken } from './republish';

const BATCH_BYTES = 4 * 1024 * 1024;
/** However slow the log is, the transaction must not be taken for a silent one. */
const BATCH_MS = 1000;

// The deletions that are dropped name commits which may have moved. Projecting those again brings them back.
// An upload that still waits here may have been named and destroyed by commits that Postgres has missed.
const CLEAR = `
  WITH old_commits AS (DELETE FROM commits WHERE session_hash = $1),
    old_generations AS (DELETE FROM generations WHERE session_hash = $1),
    old_leases AS (DELETE FROM leases WHERE session_hash = $1),
    old_names AS (DELETE FROM blob_names WHERE session_hash = $1),
    old_uploads AS (UPDATE blobs SET fresh = false, due_at = 0 WHERE session_hash = $1 AND fresh),
    old_disposals AS (DELETE FROM disposals WHERE session_hash = $1 AND kind <> 'forgotten')
  DELETE FROM sessions WHERE session_hash = $1`;

/** Replaces a session's rows with the projection of its span, or changes nothing if that is not an intact chain. */
export function rewriteRows(
  database: Database,
  log: Log,
  pluggedIn: readonly Projector[],
  address: SessionAddress,
  span: LogSpan,
  attempt: string,
) {
  return database.transaction(async (client) => {
    await client.query(CLEAR, [address.sessionHash]);
    for (const table of pluggedIn.flatMap(({ tables }) => tables)) {
      await client.query(`DELETE FROM ${table} WHERE session_hash = $1`, [address.sessionHash]);
    }
    if (span.first !== null) await projectSpan(client, log, pluggedIn, address, span.first, span.last);
    await insertRows(client, 'disposals', leftoverDeletions(address, log.shardOf(address), span));
    // Last, so that the projector never waits long for this row.
    const mine = 'SELECT FROM divergences WHERE session_hash = $1 AND attempt = $2 FOR UPDATE';
    if ((await client.query(mine, [address.sessionHash, attempt])).rowCount !== 1) throw new Overtaken();
  });
}

export function leftoverDeletions(address: SessionAddress, shard: number, span: LogSpan): DeletionRow[] {
  const when = { commit: 0, atMs: Date.now() };
  return [
    deletionOf('forgotten', address, shard, span.tombstone, when),
    deletionOf('superseded', address, shard, span.leftover, when),
  ].filter(({ position }) => position > 0);
}

async function projectSpan(
  client: ClientBase,
  log: Log,
  pluggedIn: readonly Projector[],
  address: SessionAddress,
  first: number,
  last: number,
) {
  const { shard, stream, subject } = log.locate(address);
  let projected: Projected = { chain: emptyChain(), bytes: 0 };
  let [batch, bytes, dueAtMs] = [new Batch(shard), 0, performance.now() + BATCH_MS];

  for await (const message of log.standIns.fill(address, stream.walk(subject, first - 1), 0)) {
    batch.add(message, address, projected);
    if (batch.setAside.size > 0 || message.position > last) break;
    bytes += message.bytes.length;
    const isLast = message.position === last && !message.fillsHole;
    if (!isLast && bytes < BATCH_BYTES && performance.now() < dueAtMs) continue;

    const commits = batch.sessions.get(address.sessionHash)?.added.map((added) => ({ ...added, address })) ?? [];
    for (const projector of pluggedIn) await projector.project(client, commits);
    projected = (await storeRows(client, batch, null)).get(address.sessionHash) ?? projected;
    [batch, bytes, dueAtMs] = [new Batch(shard), 0, performance.now() + BATCH_MS];
    if (isLast) break;
  }
  if (projected.chain.position !== last || !projected.chain.session || !isIntact(projected.chain))
    throw new Overtaken();
}
