import type { ClientBase } from 'pg';
import { Commit } from '#log';
import type { CommitRow, SessionRow } from '../schema/entities';
import { addressOf } from '../session-row';
import { STAND_IN_TAG } from '../tags';
import type { LoggedCommit } from './projector';

type Found = Pick<CommitRow, 'position' | 'last_seq' | 'commit'> &
  Pick<SessionRow, 'session_hash' | 'owner_hash' | 'tenant_hash'>;

const STAND_INS = `
  SELECT c.position, c.last_seq, c.commit, session_hash, s.owner_hash, s.tenant_hash
  FROM commits c JOIN sessions s USING (session_hash)
  WHERE ${STAND_IN_TAG} = ANY(tags) AND c.position > $2 AND c.position <= $3 AND s.shard = $1
  ORDER BY c.position, c.commit`;

const BYTES = 'SELECT bytes FROM commits WHERE session_hash = $1 AND last_seq = $2 AND commit = $3';

/**
 * What the log has delivered from after one position through another, with each stand-in in its original's place,
 * whether or not the log still has that. The sessions' projector has found them. They come in groups of bounded size.
 */
export async function* withStandIns(
  client: ClientBase,
  { shard, from, to }: { shard: number; from: number; to: number },
  delivered: readonly LoggedCommit[],
): AsyncGenerator<readonly LoggedCommit[]> {
  let next = 0;
  for (const row of (await client.query<Found>(STAND_INS, [shard, from, to])).rows) {
    const [stored] = (await client.query<{ bytes: Buffer }>(BYTES, [row.session_hash, row.last_seq, row.commit])).rows;
    const commit = stored && Commit.tryDecode(stored.bytes);
    if (!commit) continue;
    const start = next;
    while ((delivered[next]?.position ?? Infinity) < row.position) next += 1;
    yield [...delivered.slice(start, next), { address: addressOf(row), position: row.position, commit }];
    if (delivered[next]?.commit.hash === commit.hash) next += 1;
  }
  if (next < delivered.length) yield delivered.slice(next);
}
