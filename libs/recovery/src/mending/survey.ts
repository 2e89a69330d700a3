import pMap from 'p-map';
import type { ClientBase } from 'pg';
import { addressOfSubject, type Shards, shardSubjects, standInOfSubject, standInSubjects } from '#broker';
import type { SessionAddress } from '#domain';
import { addressOf, type Database, keyColumns } from '#projections';

const PAGE_SESSIONS = 5000;

const TABLES = `
  CREATE TEMPORARY TABLE logged (session_hash text COLLATE "C", tenant_hash text, owner_hash text, messages bigint);
  CREATE TEMPORARY TABLE chosen (session_hash text COLLATE "C" PRIMARY KEY, tenant_hash text, owner_hash text, messages bigint)`;

// The log's word on an address wins, since a row may have been edited. The rows are from before the log was counted,
// so a sound session has at least as many messages as it retains commits. More are the usual lag, unless the log is
// an older one.
const CHOOSE = `
  INSERT INTO chosen
  SELECT session_hash, coalesce(l.tenant_hash, s.tenant_hash), coalesce(l.owner_hash, s.owner_hash), l.messages
  FROM (
    SELECT session_hash, tenant_hash, owner_hash, whole, position,
      commit - (profile->'removed'->>'firstCommit')::bigint + 1 AS retained
    FROM sessions WHERE shard = $1
  ) s FULL JOIN logged l USING (session_hash)
  LEFT JOIN checkpoints c ON c.shard = $1
  WHERE $2 OR (s.whole AND l.messages >= s.retained) IS NOT TRUE
    OR (c.log_kept_through IS NOT NULL AND (s.position > c.log_kept_through OR l.messages > s.retained))
  UNION ALL SELECT session_hash, tenant_hash, owner_hash, NULL FROM divergences WHERE shard = $1
  ON CONFLICT DO NOTHING`;

const ADD_STAND_INS = `
  UPDATE logged SET messages = messages + counted.count
  FROM (SELECT hash, count(*) FROM unnest($1::text[]) hash GROUP BY hash) counted WHERE session_hash = counted.hash`;

type Chosen = ReturnType<typeof keyColumns> & { messages: number | null };

export interface Surveyed {
  readonly address: SessionAddress;
  /** As NATS counts them, stand-ins included. */
  readonly messages: number | null;
}

/** Returns those that still need a visit. */
export type Sift = (sessions: readonly Surveyed[]) => Promise<Surveyed[]>;

interface SurveyOptions {
  readonly all: boolean;
  readonly atOnce: number;
  readonly sift?: Sift;
  readonly onProgress?: (done: number, total: number) => void;
}

/**
 * Gives `visit` the sessions that either store knows: `all`, or only the suspects, of which the
 * log has not as many messages as it should. Counting costs little, so it is done whenever a shard changes hands.
 */
export function survey(
  database: Database,
  shards: Shards,
  shard: number,
  { all, atOnce, sift, onProgress }: SurveyOptions,
  visit: (address: SessionAddress, total: number) => Promise<void>,
): Promise<void> {
  return database.apart(async (client) => {
    await client.query(TABLES);
    await client.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM checkpoints');
    await countLogged(client, shards, shard);
    const total = (await client.query(CHOOSE, [shard, all])).rowCount ?? 0;
    await client.query('COMMIT');

    const page = `SELECT * FROM chosen WHERE session_hash > $1 ORDER BY session_hash LIMIT ${PAGE_SESSIONS}`;
    let done = 0;
    const advance = (sessions: number) => onProgress?.((done += sessions), total);
    for (let after: string | undefined = ''; after !== undefined;) {
      const { rows }: { rows: Chosen[] } = await client.query<Chosen>(page, [after]);
      const sessions = rows.map((row) => ({ address: addressOf(row), messages: row.messages }));
      const left = (await sift?.(sessions)) ?? sessions;
      if (left.length < sessions.length) advance(sessions.length - left.length);
      await pMap(left, ({ address }) => visit(address, total).then(() => advance(1)), { concurrency: atOnce });
      after = rows[PAGE_SESSIONS - 1]?.session_hash;
    }
  });
}

async function countLogged(client: ClientBase, shards: Shards, shard: number): Promise<void> {
  for await (const subjects of shards.stream(shard).subjectPages(shardSubjects(shard))) {
    while (subjects.length > 0) {
      const rows = subjects.splice(-PAGE_SESSIONS).flatMap(([subject, messages]) => {
        const address = addressOfSubject(subject);
        return address ? { ...keyColumns(address), messages } : [];
      });
      const insert = 'INSERT INTO logged SELECT * FROM json_populate_recordset(NULL::logged, $1)';
      await client.query(insert, [JSON.stringify(rows)]);
    }
  }
  for await (const subjects of shards.standIns.subjectPages(standInSubjects())) {
    await client.query(ADD_STAND_INS, [subjects.map(([subject]) => standInOfSubject(subject)?.sessionHash)]);
  }
}
