import { limits } from '#domain';
import { splitLines, type RawLine } from './text-lines';

export const MAX_LINE_BYTES = limits.dataBlobBytes;
const WHITE_SPACE_BYTES = 8 * 1024;

export interface JsonLine {
  /** As an editor shows it: counted from 1, blank lines included. */
  number: number;
  /** The JSON value as written, without the white space around it. */
  text: string;
  value: unknown;
}

export class LineError extends Error {
  constructor(
    readonly line: number,
    message: string,
  ) {
    super(message);
  }
}

/** The input ends inside a JSON value, as a file does that is still being written. */
export class UnfinishedLine extends LineError {}

/** Yields each non-blank line, and throws a `LineError` at the first that cannot be stored. */
export async function* readJsonLines(source: AsyncIterable<Buffer>): AsyncGenerator<JsonLine> {
  // The limit of the splitter only bounds memory. The exact one applies to the trimmed text.
  for await (const line of splitLines(source, MAX_LINE_BYTES + WHITE_SPACE_BYTES)) {
    const { number } = line;
    // This also drops a carriage return, and the byte-order marks of files that were joined.
    const text = decode(line).trim();
    if (text === '') continue;
    if (Buffer.byteLength(text) > MAX_LINE_BYTES) throw tooLong(number);
    const value = parse(text, line);
    if (isTooDeep(text)) throw new LineError(number, `the line nests deeper than ${limits.dataDepth} levels`);
    yield { number, text, value };
  }
}

/** In JSON text a line break can only be white space, so this leaves the value as it is. */
export function toOneLine(json: string): string {
  return json.replace(/\r?\n/g, ' ');
}

function tooLong(number: number): LineError {
  return new LineError(number, `the line is too large: the limit is ${MAX_LINE_BYTES} bytes`);
}

function decode({ number, bytes, encoding, terminated }: RawLine): string {
  if (!bytes) throw tooLong(number);
  try {
    // `stream` holds back a last character of which only some bytes have been written.
    return new TextDecoder(encoding, { fatal: true }).decode(bytes, { stream: !terminated });
  } catch {
    throw new LineError(number, `the line is not valid ${encoding.toUpperCase()}: save the file as UTF-8`);
  }
}

function parse(text: string, { number, terminated }: RawLine): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const { message } = error as SyntaxError;
    const position = Number(/ at position (\d+)/.exec(message)?.[1]);
    const ranOut = position >= text.length || message.startsWith('Unexpected end');
    if (ranOut && !terminated) throw new UnfinishedLine(number, 'the last line is incomplete');
    if (ranOut) throw new LineError(number, 'the line ends inside a JSON value: each value must be whole on one line');
    if (/\r[{[]/.test(text)) throw new LineError(number, 'the lines end in a bare CR: save the file with LF or CRLF');
    if (text.includes('\0')) throw new LineError(number, 'the line holds NUL bytes: expected UTF-8 or UTF-16 text');
    throw new LineError(number, `the line is not one JSON value (${message})`);
  }
}

/** Counts in the text, as the server does: a parsed value has lost the members that a repeated name replaced. */
function isTooDeep(json: string): boolean {
  let depth = 0;
  let inString = false;
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    if (char === '\\') at++;
    else if (char === '"') inString = !inString;
    else if (inString) continue;
    else if (char === '}' || char === ']') depth--;
    else if ((char === '{' || char === '[') && ++depth > limits.dataDepth) return true;
  }
  return false;
}
