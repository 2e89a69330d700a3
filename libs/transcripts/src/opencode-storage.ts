import { readdir } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { readBytes } from './file-bytes';
import { compact, readDocumentText } from './json-document';
import { jsonLineOf } from './json-lines';
import type { Source } from './source';

// Before it had a database, OpenCode kept a file for each session, message and part:
// session/PROJECT/SESSION.json, message/SESSION/MESSAGE.json and part/MESSAGE/PART.json. Ids sort by time.

export const isOpencodeSession = (path: string) =>
  /^ses_\w+\.json$/.test(basename(path)) && basename(resolve(path, '../..')) === 'session';

/** Whether this folder of the storage holds only what the sessions' files bring in. */
export const isOpencodePieces = (name: string, siblings: string[]) =>
  ['message', 'part'].includes(name) && ['session', 'message', 'part'].every((one) => siblings.includes(one));

/** A message as `opencode export` gives it, from the JSON texts of its pieces. */
export const joinMessage = (info: string, parts: string[]) => `{"info":${info},"parts":[${parts.join(',')}]}`;

export async function openOpencodeSession(path: string): Promise<Source> {
  const storage = join(dirname(path), '../..');
  return {
    path,
    head: { info: JSON.parse(await readPiece(path)), messages: [] },
    beside: ['info'],
    async *lines() {
      let number = 0;
      for (const message of await piecesIn(join(storage, 'message', basename(path, '.json')))) {
        const parts = [];
        for (const part of await piecesIn(join(storage, 'part', basename(message, '.json'))))
          parts.push(await readPiece(part));
        yield jsonLineOf(++number, joinMessage(await readPiece(message), parts));
      }
    },
  };
}

async function piecesIn(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return [];
    throw error;
  });
  return names
    .filter((name) => /^\w+\.json$/.test(name))
    .sort()
    .map((name) => join(folder, name));
}

async function readPiece(path: string): Promise<string> {
  try {
    return compact((await readDocumentText(readBytes(path))) ?? '');
  } catch (cause) {
    throw new Error(`${path} cannot be read: ${(cause as Error).message}`, { cause });
  }
}
