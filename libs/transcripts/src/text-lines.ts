import { detect } from 'encoding-japanese';

export interface TextLine {
  /** Counted from 1, blank lines included. */
  number: number;
  /** Null if the line is longer than the limit. Nothing is read after such a line. */
  text: string | null;
  /** False for a last line that has no line break. */
  terminated: boolean;
}

export class LineError extends Error {
  constructor(
    readonly line: number,
    message: string,
  ) {
    super(message);
  }
}

/** Unlike the usual detectors, this library knows UTF-16 without a byte-order mark. */
const encodingOf = (start: Buffer) =>
  (detect(start.subarray(0, 2), ['UTF16LE', 'UTF16BE']) || 'UTF8').replace('UTF', 'utf-');

/** Reads UTF-8 or UTF-16, and holds one line at a time. `lossy` puts U+FFFD for bytes that are not text. */
export async function* splitLines(
  source: AsyncIterable<Buffer>,
  maxChars: number,
  { lossy = false } = {},
): AsyncGenerator<TextLine> {
  let decoder: TextDecoder | undefined;
  let [number, open] = [1, ''];
  for await (const piece of pieces(source)) {
    decoder ??= new TextDecoder(encodingOf(piece), { fatal: !lossy });
    const [rest, ...next] = decode(decoder, piece, number).split('\n');
    open += rest;
    for (const start of next) {
      yield { number: number++, text: open, terminated: true };
      open = start;
    }
    if (open.length > maxChars) break;
  }
  yield { number, text: open.length > maxChars ? null : open, terminated: false };
}

function decode(decoder: TextDecoder, bytes: Buffer, line: number): string {
  try {
    return decoder.decode(bytes, { stream: true });
  } catch {
    throw new LineError(line, `the line is not valid ${decoder.encoding.toUpperCase()}: save the file as UTF-8`);
  }
}

/** Cuts after each line feed, so that a bad byte is blamed on its line. The first piece has room for a byte-order mark. */
async function* pieces(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let held: Buffer = Buffer.alloc(0);
  let leastBytes = 2;
  for await (const chunk of source) {
    held = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
    while (held.length >= leastBytes) {
      const end = held.indexOf('\n', leastBytes - 1) + 1 || held.length;
      yield held.subarray(0, end);
      [held, leastBytes] = [held.subarray(end), 1];
    }
  }
  if (held.length > 0) yield held;
}
