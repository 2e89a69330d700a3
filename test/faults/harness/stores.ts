import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../../support';

// What happens to the files of a server that is not running.

/** Gives the function that puts the folder back as it is now. */
export function saveFolder(folder: string): () => void {
  const saved = join(tempDir(), 'saved');
  execFileSync('cp', ['-Rp', folder, saved]);
  return () => {
    rmSync(folder, { recursive: true });
    execFileSync('cp', ['-Rp', saved, folder]);
  };
}

export function emptyFolder(folder: string): void {
  for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true });
}

/** The files of the log's blocks, oldest first. */
export function blocksIn(store: string): string[] {
  return (readdirSync(store, { recursive: true }) as string[])
    .filter((path) => /SESSIONLOG_LOG_\d+\/msgs\/\d+\.blk$/.test(path))
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    .map((path) => join(store, path))
    .filter((path) => statSync(path).size > 0);
}

/** `where` gives the offset from the file's bytes. */
export function flipBit(file: string, where: (bytes: Buffer) => number): void {
  const bytes = readFileSync(file);
  const offset = where(bytes);
  if (offset < 0) throw new Error(`${file} does not have what was to be damaged`);
  bytes[offset] ^= 0x10;
  writeFileSync(file, bytes);
}
