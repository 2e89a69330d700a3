import { randomUUID } from 'node:crypto';
import { open, readFile, rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf, messageOf } from '../output';

/** The format of the JSON files that this release writes, unless one's content names another. */
export const FORMAT = 1;

/** Reads a file that `writeJsonFile` wrote, or gives undefined if there is none. */
export async function readJsonFile<T>(path: string, formats: readonly unknown[] = [FORMAT]): Promise<T | undefined> {
  let content: (T & { format?: unknown }) | null;
  try {
    content = JSON.parse(await readFile(path, 'utf8')) as typeof content;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    // A parser's message quotes the text, and these files hold secrets.
    const reason = error instanceof SyntaxError ? 'it is not valid JSON' : messageOf(error);
    throw new Error(`Cannot read ${path}: ${reason}`, { cause: error });
  }
  if (!content || !formats.includes(content.format)) {
    throw new Error(
      `${path} has format ${JSON.stringify(content?.format)}, and this release reads format ${formats.join(' or ')}`,
    );
  }
  return content;
}

export function writeJsonFile(path: string, content: object): Promise<void> {
  return writePrivateFile(path, `${JSON.stringify({ format: FORMAT, ...content }, null, 2)}\n`);
}

/** Replaces a file whole, for its owner's eyes only: a reader or a power cut finds the old text or the new. */
export async function writePrivateFile(path: string, text: string): Promise<void> {
  const draft = `${path}.${randomUUID()}.tmp`;
  const file = await open(draft, 'wx', 0o600);
  try {
    await file.writeFile(text);
    await file.sync();
  } finally {
    await file.close();
  }
  await rename(draft, path);
  const folder = await open(dirname(path), 'r');
  await folder.sync().finally(() => folder.close());
}
