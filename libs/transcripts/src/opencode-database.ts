import { constants, copyFile, mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import type { Database } from 'node-sqlite3-wasm';
import { jsonLineOf } from './json-lines';
import { joinMessage } from './opencode-storage';
import type { Source } from './source';

/** A row's ids are columns, and the rest is JSON in `data`. */
const MESSAGES = `SELECT id, json_set(data, '$.id', id, '$.sessionID', session_id) AS json
  FROM message WHERE session_id = ? ORDER BY time_created, id`;
const PARTS = `SELECT json_set(data, '$.id', id, '$.sessionID', session_id, '$.messageID', message_id) AS json
  FROM part WHERE message_id = ? ORDER BY id`;
const MESSAGES_V2 = `SELECT json_set(data, '$.id', id, '$.type', type) AS json
  FROM session_message WHERE session_id = ? ORDER BY seq`;

export const isOpencodeDatabase = (path: string) => /^opencode(-[\w.-]+)?\.db$/.test(basename(path));

/** Each of its sessions. OpenCode 2 copies those of OpenCode 1 into tables of its own, and leaves the old ones. */
export async function openOpencodeDatabase(path: string): Promise<Source[]> {
  const database = await openCopy(path);
  const rows = (query: string, ...values: string[]) => database.all(query, values) as { id: string; json: string }[];
  const messagesByTable = {
    session: (session: string) =>
      rows(MESSAGES, session).map(({ id, json }) =>
        joinMessage(
          json,
          rows(PARTS, id).map((part) => part.json),
        ),
      ),
    session_v2: (session: string) => rows(MESSAGES_V2, session).map(({ json }) => json),
  };
  const tables = Object.entries(messagesByTable).filter(
    ([table]) => rows('SELECT 1 FROM sqlite_schema WHERE name = ?', table).length > 0,
  );
  if (tables.length === 0) throw new Error('it has no table of sessions that is known here');

  const sources = new Map<string, Source>();
  for (const [table, messagesOf] of tables) {
    for (const info of rows(`SELECT id, parent_id AS parentID, title FROM ${table} ORDER BY time_created, id`)) {
      const lines = () => messagesOf(info.id).map((json, index) => jsonLineOf(index + 1, json));
      sources.set(info.id, { path: `${path}#${info.id}`, head: { info, messages: [] }, beside: ['info'], lines });
    }
  }
  return [...sources.values()];
}

/**
 * This build of SQLite cannot share a write-ahead log with a running OpenCode, so it gets a copy to itself. The copy
 * loses its name once it is open, and so ends with the process.
 */
async function openCopy(path: string): Promise<Database> {
  const sqlite = await import('node-sqlite3-wasm');
  const folder = await mkdtemp(join(tmpdir(), 'sessionlog-'));
  const copy = join(folder, 'copy.db');
  try {
    const before = await stat(path);
    await copyFile(path, copy, constants.COPYFILE_FICLONE);
    await copyFile(`${path}-wal`, `${copy}-wal`).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT') throw error;
    });
    // A log that was cut at any point is sound, but only together with the file that it was written against.
    if ((await stat(path)).mtimeMs !== before.mtimeMs) throw new Error('OpenCode is writing to it: import it again');
    const database = new sqlite.default.Database(copy);
    database.exec('PRAGMA locking_mode = EXCLUSIVE; SELECT 1 FROM sqlite_schema');
    return database;
  } finally {
    await rm(folder, { recursive: true });
  }
}
