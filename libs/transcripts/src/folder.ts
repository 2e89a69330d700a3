import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { isJsonLinesName, isJsonName } from './file-name';
import { isOpencodeDatabase } from './opencode-database';
import { isOpencodePieces } from './opencode-storage';

export interface Skipped {
  path: string;
  reason: string;
}

export interface FolderContents {
  /** The files whose names say that they may be transcripts. */
  files: string[];
  skipped: Skipped[];
}

/** A folder with more files than this and no transcript, such as `.git`, is named in place of its files. */
const MOST_NAMED = 20;

/** Everything in and below a folder, by name. Links to folders are not followed, as they may loop. */
export async function findTranscripts(folder: string): Promise<FolderContents> {
  const entries = await readdir(folder, { withFileTypes: true });
  const names = entries.map(({ name }) => name);
  const found: FolderContents[] = [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (!entry.isDirectory()) found.push(byName(path, entry.name, names, entry.isSymbolicLink()));
    else if (!isOpencodePieces(entry.name, names)) found.push(await findTranscripts(path));
  }
  const [files, skipped] = [found.flatMap(({ files }) => files), found.flatMap(({ skipped }) => skipped)];
  if (files.length > 0 || skipped.length <= MOST_NAMED) return { files, skipped };
  return { files, skipped: [{ path: folder, reason: 'nothing in it has the name of a transcript' }] };
}

function byName(path: string, name: string, siblings: string[], isLink: boolean): FolderContents {
  const skip = (reason: string) => ({ files: [], skipped: [{ path, reason }] });
  if (name.startsWith('._')) return skip("it is macOS's metadata");
  // Gemini CLI does that when it resumes such a session, and leaves the old file.
  if (/^session-.*\.json$/.test(name) && siblings.includes(`${name}l`)) return skip(`it was copied into ${name}l`);
  if (isJsonLinesName(name) || isJsonName(name) || isOpencodeDatabase(name)) return { files: [path], skipped: [] };
  if (isOpencodeDatabase(name.replace(/-(wal|shm)$/, ''))) return { files: [], skipped: [] };
  return skip(isLink ? 'it is a link, which is not followed' : 'it does not have the name of a transcript');
}
