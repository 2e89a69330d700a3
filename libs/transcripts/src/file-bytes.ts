import { Decompress } from 'fzstd';
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { isCompressed } from './file-name';

/** Four bytes of Zstandard can stand for 128 KiB, and all that a chunk gives is held at once. */
const ZSTD_CHUNK_BYTES = 4 * 1024;

/** A file's bytes, decompressed if its name ends in `.gz` or `.zst`. */
export async function* readBytes(path: string): AsyncGenerator<Buffer, void> {
  if (!isCompressed(path)) return yield* createReadStream(path) as AsyncIterable<Buffer, void>;
  try {
    yield* /\.gz$/i.test(path) ? pipeline(createReadStream(path), createGunzip(), () => {}) : readZstd(path);
  } catch (cause) {
    throw new Error(`it cannot be decompressed: ${(cause as Error).message}`, { cause });
  }
}

async function* readZstd(path: string): AsyncGenerator<Buffer> {
  const blocks: Buffer[] = [];
  const zstd = new Decompress((block) => blocks.push(Buffer.from(block)));
  for await (const chunk of createReadStream(path, { highWaterMark: ZSTD_CHUNK_BYTES })) {
    zstd.push(chunk as Buffer);
    yield* blocks.splice(0);
  }
  zstd.push(new Uint8Array(), true);
  yield* blocks;
}
