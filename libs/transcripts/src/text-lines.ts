export interface RawLine {
  /** Counted from 1, blank lines included. */
  number: number;
  /** Null if the line is longer than the limit. Nothing is read after such a line. */
  bytes: Buffer | null;
  encoding: Encoding;
  /** False for a last line that has no line break. */
  terminated: boolean;
}

type Encoding = keyof typeof NEWLINE;

const NEWLINE = {
  'utf-8': Buffer.from([0x0a]),
  'utf-16le': Buffer.from([0x0a, 0]),
  'utf-16be': Buffer.from([0, 0x0a]),
};

/** JSON starts with an ASCII character, so without a byte-order mark its zero byte gives UTF-16 away. */
function encodingOf([first, second]: Buffer): Encoding {
  if ((first === 0xff && second === 0xfe) || second === 0) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || first === 0) return 'utf-16be';
  return 'utf-8';
}

/** Splits before decoding, so that a bad byte can be blamed on its line. It holds one line at a time. */
export async function* splitLines(source: AsyncIterable<Buffer>, maxUtf8Bytes: number): AsyncGenerator<RawLine> {
  let encoding: Encoding | undefined;
  let number = 1;
  let parts: Buffer[] = [];
  let size = 0;
  let carried: Buffer = Buffer.alloc(0);

  for await (const next of source) {
    const chunk = carried.length > 0 ? Buffer.concat([carried, next]) : next;
    if (!encoding && chunk.length < 2) {
      carried = chunk;
      continue;
    }
    encoding ??= encodingOf(chunk);
    const newline = NEWLINE[encoding];
    const unit = newline.length;
    const whole = chunk.length - (chunk.length % unit);
    carried = chunk.subarray(whole);

    let start = 0;
    for (let end = chunk.indexOf(newline); end !== -1; end = chunk.indexOf(newline, end + 1)) {
      if (end % unit !== 0) continue;
      yield {
        number: number++,
        bytes: Buffer.concat([...parts, chunk.subarray(start, end)]),
        encoding,
        terminated: true,
      };
      parts = [];
      size = 0;
      start = end + unit;
    }
    parts.push(chunk.subarray(start, whole));
    size += whole - start;
    if (size > maxUtf8Bytes * unit) {
      yield { number, bytes: null, encoding, terminated: false };
      return;
    }
  }
  yield { number, bytes: Buffer.concat([...parts, carried]), encoding: encoding ?? 'utf-8', terminated: false };
}
