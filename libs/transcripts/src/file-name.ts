import { dirname, parse, resolve, sep } from 'node:path';
import type { FileName } from './formats/reading';

const COMPRESSION = /\.(gz|zstd?)$/i;

export const isCompressed = (path: string) => COMPRESSION.test(path);

export function fileNameOf(path: string): FileName {
  const { base: name, name: stem } = parse(path.replace(COMPRESSION, ''));
  return { folders: dirname(resolve(path)).split(sep), name, stem };
}

export const isJsonLinesName = (path: string) => /\.(jsonl|ndjson)$/i.test(fileNameOf(path).name);
export const isJsonName = (path: string) => /\.json$/i.test(fileNameOf(path).name);
