import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { Identifier, type Identity } from './identify';
import { readJsonLines, UnfinishedLine, type JsonLine } from './json-lines';

export interface Transcript extends Identity {
  path: string;
  /** How many complete, non-blank lines it has. */
  lines: number;
  /** The number of a half-written last line. */
  unfinishedLine: number | null;
}

/** Reads a whole file, so that one with a broken line is refused before any of it is stored. */
export async function surveyTranscript(path: string): Promise<Transcript> {
  if (!(await stat(path)).isFile()) throw new Error('it is not a regular file: for a pipe, use "sessionlog append"');
  const identifier = new Identifier(path);
  let lines = 0;
  let unfinishedLine = null;
  try {
    for await (const { value } of readJsonLines(createReadStream(path))) {
      identifier.see(value);
      lines++;
    }
  } catch (error) {
    if (!(error instanceof UnfinishedLine)) throw error;
    unfinishedLine = error.line;
  }
  return { ...identifier.identity, path, lines, unfinishedLine };
}

/** The lines that the survey counted, each with its `seq`. What the file has gained since waits for next time. */
export async function* readTranscript({ path, lines }: Transcript): AsyncGenerator<JsonLine & { seq: number }, void> {
  if (lines === 0) return;
  let seq = 0;
  for await (const line of readJsonLines(createReadStream(path))) {
    yield { ...line, seq: ++seq };
    if (seq === lines) return;
  }
  throw new Error('the file became shorter while it was being read');
}

/** `._name` files are macOS's metadata, which archives carry along. */
const TRANSCRIPT_NAME = /^(?!\._).*\.(jsonl|ndjson)$/is;

/** The JSON Lines files in and below a folder, by name. Links to folders are not followed, as they may loop. */
export async function findTranscripts(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  const found: string[][] = [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) found.push(await findTranscripts(path));
    else if (TRANSCRIPT_NAME.test(entry.name)) found.push([path]);
  }
  return found.flat();
}
