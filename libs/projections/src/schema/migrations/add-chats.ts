import type { EntityManager, MigrationInterface, QueryRunner } from 'typeorm';
import { Commit, decodeAttributes } from '#log';
import { lastMessageColumns, lastMessageIn } from '../../last-message';
import { tagOf } from '../../tags';
import { SessionRow } from '../entities';

const UP = `
  ALTER TABLE sessions ADD unfinished_due_at bigint, ADD parent text, ADD parent_hash text COLLATE "C",
    ADD forked_from text, ADD last_message_seq bigint, ADD last_message text;
  CREATE INDEX sessions_by_unfinished ON sessions (tenant_hash, unfinished_due_at) WHERE unfinished_due_at IS NOT NULL;
  CREATE INDEX sessions_by_parent ON sessions (parent_hash) WHERE parent_hash IS NOT NULL;
  CREATE INDEX sessions_by_source ON sessions (owner_hash, forked_from) WHERE forked_from IS NOT NULL`;

const DOWN = `
  ALTER TABLE sessions DROP unfinished_due_at, DROP parent, DROP parent_hash, DROP forked_from, DROP last_message_seq,
    DROP last_message`;

const SESSIONS = `
  SELECT session_hash, profile, last_seq FROM sessions WHERE session_hash > $1 AND last_seq > removed_through
  ORDER BY session_hash LIMIT 1000`;
const TAGGED_COMMIT = `
  SELECT bytes, last_seq - events AS seq_before FROM commits
  WHERE session_hash = $1 AND last_seq <= $2 AND $3 = ANY(tags) ORDER BY last_seq DESC LIMIT 1`;
const SET_PREVIEW = 'UPDATE sessions SET last_message_seq = $2, last_message = $3 WHERE session_hash = $1';

export class AddChats1798400000000 implements MigrationInterface {
  readonly name = 'AddChats1798400000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(UP);
    for (let after: string | undefined = ''; after !== undefined;) {
      const rows: SessionRow[] = await runner.manager.query(SESSIONS, [after]);
      for (const row of rows) await addPreview(runner.manager, row);
      after = rows.at(-1)?.session_hash;
    }
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(DOWN);
  }
}

/** A damaged session gets its preview when it is mended. */
async function addPreview(manager: EntityManager, { session_hash, profile, last_seq }: SessionRow): Promise<void> {
  const attributes = decodeAttributes(profile);
  for (let throughSeq = last_seq; attributes;) {
    const values = [session_hash, throughSeq, tagOf('type', 'message')];
    const [found] = await manager.query<{ bytes: Buffer; seq_before: number }[]>(TAGGED_COMMIT, values);
    const commit = found && Commit.tryDecode(found.bytes);
    if (!commit) return;
    const message = lastMessageIn(commit);
    if (message) {
      const { last_message_seq, last_message } = lastMessageColumns(message, attributes);
      return manager.query(SET_PREVIEW, [session_hash, last_message_seq, last_message]);
    }
    throughSeq = found.seq_before;
  }
}
