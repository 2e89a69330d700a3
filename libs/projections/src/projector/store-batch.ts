import type { ClientBase } from 'pg';
import { type Checkpoint, isIntact } from '#log';
import { setAside } from '../divergences';
import { type LastMessage, lastMessageColumns, lastMessageIn } from '../last-message';
import type { CheckpointRow } from '../schema/entities';
import { attributeColumns, counterColumns, keyColumns } from '../session-row';
import { tagsOf } from '../tags';
import type { Batch, PlacedCommit, Projected, SessionChanges } from './batch';
import { namingOf, storeBlobRows } from './blob-rows';
import { redactRows } from './redact-rows';
import { withOneLookupEach } from './removals';

const REPLACED = [
  ...['position', 'hash', 'commit', 'broken_through', 'current', 'whole', 'bytes'],
  ...['oldest_event_at', 'oldest_generation_at', 'ledger_since', 'reset_due_at', 'lease_due_at', 'unfinished_due_at'],
];
/** Sent only when they change, or are known. */
const KEPT_IF_NULL = [
  ...['profile', 'principal', 'ref', 'labels', 'hold', 'vacant', 'start_known', 'removed_through'],
  ...['parent', 'parent_hash', 'progress', 'last_seq', 'active_at'],
];
const latest = (column: string) => `coalesce(excluded.${column}, sessions.${column})`;
const assignments = [
  ...REPLACED.map((column) => `${column} = excluded.${column}`),
  ...KEPT_IF_NULL.map((column) => `${column} = ${latest(column)}`),
  'forked_from = CASE WHEN excluded.ref IS NULL THEN sessions.forked_from ELSE excluded.forked_from END',
  ...['last_message_seq', 'last_message'].map(
    (column) =>
      `${column} = CASE WHEN ${latest('last_message_seq')} > ${latest('removed_through')} THEN ${latest(column)} END`,
  ),
];

// One statement, and so one round trip and one transaction. The commits' bytes travel as a single binary parameter:
// inside an array or JSON they would be sent as hex. It is the last, or the driver would copy it again to add the next.
const STORE = `
  WITH advanced AS (
    UPDATE checkpoints SET position = $7, hash = $8 WHERE shard = $4 AND position = $5 AND fence = $6 RETURNING 1
  ), permitted AS (
    SELECT WHERE $4 IS NULL OR EXISTS (SELECT FROM advanced)
  ), new_commits AS (
    INSERT INTO commits (session_hash, owner_hash, last_seq, commit, position, at, mark, generation, events, tags, receipts, bytes)
    SELECT s, o, q, c, p, t, m, g, e, tags::integer[], decode(r, 'hex'), substring($9::bytea FROM start FOR size)
    FROM json_to_recordset($1) AS given(
      s text, o text, q bigint, c bigint, p bigint, t bigint, m bigint, g bigint, e integer, tags text, r text,
      start integer, size integer)
    WHERE EXISTS (SELECT FROM permitted)
  ), new_sessions AS (
    INSERT INTO sessions SELECT * FROM json_populate_recordset(NULL::sessions, $2) WHERE EXISTS (SELECT FROM permitted)
    ON CONFLICT (session_hash) DO UPDATE SET ${assignments.join(', ')}
  ), new_activity AS (
    INSERT INTO activity SELECT * FROM json_populate_recordset(NULL::activity, $3) WHERE EXISTS (SELECT FROM permitted)
    ON CONFLICT (tenant_hash, minute, shard)
    DO UPDATE SET events = activity.events + excluded.events, bytes = activity.bytes + excluded.bytes
  )
  SELECT FROM permitted`;

const DROP = `
  WITH given AS (
    SELECT * FROM unnest($1::text[], $2::bigint[], $3::bigint[]) AS given(session_hash, before, through_seq)
  ), old_commits AS (
    DELETE FROM commits c USING given
    WHERE c.session_hash = given.session_hash
      AND c.last_seq <= given.through_seq AND c.commit < given.before
    RETURNING c.session_hash, octet_length(c.bytes) AS size
  ), old_generations AS (
    DELETE FROM generations g USING given
    WHERE g.session_hash = given.session_hash AND g.commit < given.before
  ), old_leases AS (
    DELETE FROM leases l USING given
    WHERE l.session_hash = given.session_hash AND l.commit < given.before
  ), old_sessions AS (
    DELETE FROM sessions WHERE session_hash = ANY($4)
  )
  SELECT session_hash, sum(size) AS size FROM old_commits GROUP BY session_hash`;

const DROP_REPLACED = `
  DELETE FROM commits c USING unnest($1::text[], $2::bigint[], $3::bigint[]) AS given(session_hash, last_seq, commit)
  WHERE c.session_hash = ANY($1) AND (c.session_hash, c.last_seq, c.commit) = (given.session_hash, given.last_seq, given.commit)
  RETURNING c.session_hash, octet_length(c.bytes) AS size`;

/** From where the checkpoint must be, to where it moves. */
export interface Advance {
  readonly from: Pick<CheckpointRow, 'shard' | 'position' | 'fence'>;
  readonly to: Checkpoint;
}

/**
 * Stores a batch and its checkpoint, or neither. Returns what the projection then holds of each session.
 * It takes the commits out of the batch, which then holds none of their bytes while Postgres syncs.
 */
export async function storeBatch(client: ClientBase, batch: Batch, advance: Advance): Promise<Map<string, Projected>> {
  const plain =
    batch.setAside.size === 0 && [droppingOf, replacingOf, namingOf, extrasOf].every((of) => of(batch).length === 0);
  if (plain) return storeCommits(client, batch, advance, new Map());

  await client.query('BEGIN');
  try {
    await client.query('SELECT FROM checkpoints WHERE shard = $1 FOR UPDATE', [batch.shard]);
    const stored = await storeRows(client, batch, advance);
    for (const address of batch.setAside.values()) await setAside(client, batch.shard, address, 'unexplained');
    await client.query('COMMIT');
    return stored;
  } catch (error) {
    // After any other failure the caller closes the connection, which rolls this back.
    if (error instanceof CheckpointMoved) await client.query('ROLLBACK');
    throw error;
  }
}

/** Inside the caller's transaction. Without `advance` it leaves the checkpoint alone, and counts no activity. */
export async function storeRows(client: ClientBase, batch: Batch, advance: Advance | null) {
  const extras = extrasOf(batch);
  const freed = await drop(client, droppingOf(batch));
  for (const { session_hash, size } of await dropReplaced(client, replacingOf(batch))) {
    freed.set(session_hash, (freed.get(session_hash) ?? 0) + size);
  }
  for (const [sessionHash, changes] of batch.sessions) {
    if (changes.redactions.length > 0)
      freed.set(sessionHash, (freed.get(sessionHash) ?? 0) + (await redactRows(client, changes)));
  }
  await storeBlobRows(client, batch);
  const stored = await storeCommits(client, batch, advance, freed);
  for (const [table, rows] of extras) await insertRows(client, table, rows);
  return stored;
}

export async function insertRows(client: ClientBase, table: string, rows: readonly object[]): Promise<void> {
  const insert = `INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::${table}, $1) ON CONFLICT DO NOTHING`;
  await client.query(insert, [JSON.stringify(rows)]);
}

const droppingOf = (batch: Batch) => [...batch.sessions.values()].filter(({ dropBefore }) => dropBefore > 0);

const replacingOf = (batch: Batch) => [...batch.sessions.values()].filter(({ replaced }) => replaced);

const extrasOf = (batch: Batch) =>
  Object.entries({ ...batch.endings(), disposals: batch.deletions }).filter(([, rows]) => rows.length > 0);

/** Returns the bytes freed for each session. */
async function drop(client: ClientBase, sessions: SessionChanges[]): Promise<Map<string, number>> {
  if (sessions.length === 0) return new Map();
  const ended = ({ dropBefore }: SessionChanges) => dropBefore === Infinity;
  const bounded = (bound: number) => Math.min(bound, Number.MAX_SAFE_INTEGER);
  const rows = await withOneLookupEach<{ session_hash: string; size: number }>(client, DROP, [
    sessions.map(({ address }) => address.sessionHash),
    sessions.map(({ dropBefore }) => bounded(dropBefore)),
    sessions.map((each) =>
      bounded(ended(each) ? Infinity : (each.chain.session?.attributes.removed.throughSeq ?? Infinity)),
    ),
    sessions.filter(ended).map(({ address }) => address.sessionHash),
  ]);
  return new Map(rows.map((row) => [row.session_hash, row.size]));
}

async function dropReplaced(client: ClientBase, sessions: SessionChanges[]) {
  if (sessions.length === 0) return [];
  const { rows } = await client.query<{ session_hash: string; size: number }>(DROP_REPLACED, [
    sessions.map(({ address }) => address.sessionHash),
    sessions.map(({ replaced }) => replaced?.lastSeq),
    sessions.map(({ replaced }) => replaced?.commit),
  ]);
  return rows;
}

async function storeCommits(
  client: ClientBase,
  batch: Batch,
  advance: Advance | null,
  freed: Map<string, number>,
): Promise<Map<string, Projected>> {
  const stored = new Map<string, Projected>();
  const commitRows: object[] = [];
  const sessionRows: object[] = [];
  const payload: Buffer[] = [];
  let start = 1;

  for (const [sessionHash, changes] of batch.sessions) {
    let bytes = changes.before.bytes - (freed.get(sessionHash) ?? 0);
    let message: LastMessage | undefined;
    for (let index = changes.added.length - 1; index >= 0 && !message; index--)
      message = lastMessageIn((changes.added[index] as PlacedCommit).commit);
    for (const { position, commit } of changes.added.splice(0)) {
      const { counters } = commit;
      const size = commit.bytes.length;
      commitRows.push({
        s: sessionHash,
        o: changes.address.ownerHash,
        q: counters.lastSeq,
        c: counters.commit,
        p: position,
        t: counters.atMs,
        m: counters.nonce,
        g: counters.generation,
        e: commit.eventCount,
        tags: `{${tagsOf(commit).join()}}`,
        r: commit.receiptBytes.toString('hex') || undefined,
        start,
        size,
      });
      payload.push(commit.bytes);
      start += size;
      bytes += size;
    }
    stored.set(sessionHash, { chain: changes.chain, bytes });
    if (changes.chain.commit > 0) sessionRows.push(sessionRow(changes, batch.shard, bytes, message));
  }

  const [commits, sessions, activity] = [commitRows, sessionRows, advance ? batch.activity : []].map((rows) =>
    JSON.stringify(rows),
  );
  const { from, to } = advance ?? {};
  // The driver keeps its values until the answer comes, but converts each only once.
  const commitBytes = { toPostgres: () => Buffer.concat(payload.splice(0)) };
  const values = [
    commits,
    sessions,
    activity,
    from?.shard,
    from?.position,
    from?.fence,
    to?.position,
    to?.hash,
    commitBytes,
  ];
  const { rowCount } = await client.query({ name: 'store-batch', text: STORE, values });
  if (rowCount !== 1) throw new CheckpointMoved();
  return stored;
}

function sessionRow(
  { address, before, chain }: SessionChanges,
  shard: number,
  bytes: number,
  message?: LastMessage,
): object {
  const { session } = chain;
  const row = {
    shard,
    ...keyColumns(address),
    position: chain.position,
    hash: chain.hash,
    commit: chain.commit,
    broken_through: chain.brokenThrough,
    current: session !== null,
    whole: isIntact(chain),
    bytes,
  };
  if (!session) return row;
  const newAttributes = session.attributes !== before.chain.session?.attributes;
  return Object.assign(
    row,
    counterColumns(session),
    newAttributes && attributeColumns(session.attributes),
    message && lastMessageColumns(message, session.attributes),
  );
}

/** A writer has fenced the checkpoint, or somebody has reset the projection. */
export class CheckpointMoved extends Error {}
