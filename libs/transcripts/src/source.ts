import { isJsonName } from './file-name';
import { readBytes } from './file-bytes';
import type { Line } from './formats/reading';
import { parseDocument, readDocumentText } from './json-document';
import { readJsonLines, type JsonLine } from './json-lines';

/** One conversation, which can be read any number of times. */
export interface Source {
  path: string;
  /** What a whole JSON document has beside its items, which are then the lines. */
  head?: Line;
  /** The names of the members that are in no line, and so are not stored. */
  beside?: string[];
  lines(): AsyncIterable<JsonLine> | Iterable<JsonLine>;
  /** How release 0.1.0 read it, if it could. It may have been compressed since. */
  former?: 'same' | Source;
}

export interface ReadOptions {
  keepBroken?: boolean;
}

/** A `.json` file is one document, unless it holds JSON Lines. Any other is JSON Lines. */
export async function openFile(path: string, options: ReadOptions): Promise<Source> {
  const asLines: Source = {
    path,
    lines: () => readJsonLines(readBytes(path), options),
    former: 'same',
  };
  const text = isJsonName(path) ? await readDocumentText(readBytes(path)) : undefined;
  if (text === undefined) return asLines;

  const { head, isList, beside } = parseDocument(text);
  const isOneLine = !text.trim().includes('\n');
  if (isOneLine && !isList) return asLines;
  return {
    path,
    head,
    beside,
    async *lines() {
      yield* parseDocument((await readDocumentText(readBytes(path))) ?? '').items;
    },
    former: isOneLine ? asLines : undefined,
  };
}
