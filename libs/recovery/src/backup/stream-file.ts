import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline as connectStreams } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';

export interface Message {
  readonly subject: string;
  readonly bytes: Buffer;
}

/** A file is gzip over frames of `subject bytes u16 | message bytes u32 | subject | message`. */
const HEADER_BYTES = 6;

export async function writeStreamFile(path: string, batches: AsyncIterable<readonly Message[]>): Promise<void> {
  async function* frames() {
    for await (const batch of batches) yield Buffer.concat(batch.flatMap(frameOf));
  }
  const file = await open(path, 'wx', 0o600);
  try {
    await pipeline(frames, createGzip({ level: 1 }), async (chunks: AsyncIterable<Buffer>) => {
      for await (const chunk of chunks) await file.writeFile(chunk);
    });
    await file.sync();
  } finally {
    await file.close();
  }
}

function frameOf({ subject, bytes }: Message): Buffer[] {
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt32BE(bytes.length, header.writeUInt16BE(Buffer.byteLength(subject)));
  return [header, Buffer.from(subject), bytes];
}

/** Gives the messages in batches of about 256 KiB, or of one that is larger. */
export async function* readStreamFile(path: string): AsyncGenerator<Message[]> {
  const chunks = connectStreams(createReadStream(path), createGunzip({ chunkSize: 256 * 1024 }), () => undefined);
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks as AsyncIterable<Buffer>) {
    rest = Buffer.concat([rest, chunk]);
    const batch: Message[] = [];
    while (rest.length >= HEADER_BYTES) {
      const bytesAt = HEADER_BYTES + rest.readUInt16BE(0);
      const end = bytesAt + rest.readUInt32BE(2);
      if (end > rest.length) break;
      batch.push({ subject: rest.toString('utf8', HEADER_BYTES, bytesAt), bytes: rest.subarray(bytesAt, end) });
      rest = rest.subarray(end);
    }
    yield batch;
  }
  if (rest.length > 0) throw new Error(`${path} ends in the middle of a message.`);
}

export async function checksumOf(path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>) hash.update(chunk);
  return hash.digest('hex');
}
