import { limits } from '#domain';
import { LineError, splitLines, type TextLine } from './text-lines';

export { LineError };

export const MAX_LINE_BYTES = limits.dataBlobBytes;
const WHITE_SPACE_CHARS = 8 * 1024;

export interface JsonLine {
  /** As an editor shows it: counted from 1, blank lines included. */
  number: number;
  /** The JSON value as written, without the white space around it. */
  text: string;
  value: unknown;
  /** The line is not JSON. Its text stands here as a JSON string. */
  unreadable?: true;
}

/** The input ends inside a JSON value, as a file does that is still being written. */
export class UnfinishedLine extends LineError {}

/** A line that is not JSON, and that `keepBroken` would keep. */
export class BrokenLine extends LineError {}

/** Yields each non-blank line, and throws a `LineError` at the first that cannot be stored. */
export async function* readJsonLines(
  source: AsyncIterable<Buffer>,
  { keepBroken = false } = {},
): AsyncGenerator<JsonLine> {
  // The limit of the splitter only bounds memory. The exact one applies to the trimmed text.
  for await (const line of splitLines(source, MAX_LINE_BYTES + WHITE_SPACE_CHARS, { lossy: keepBroken })) {
    if (line.text === null) throw tooLong(line.number);
    // This also drops a carriage return, and the byte-order marks of files that were joined.
    const text = line.text.trim();
    if (text === '') continue;
    const read = readLine(text, line, keepBroken);
    checkLimits(read);
    yield read;
  }
}

/** In JSON text a line break can only be white space, so this leaves the value as it is. */
export function toOneLine(json: string): string {
  return json.replace(/\r?\n/g, ' ');
}

export function jsonLineOf(number: number, json: string): JsonLine {
  const line = { number, text: json, value: JSON.parse(json) as unknown };
  checkLimits(line);
  return line;
}

export function checkLimits({ number, text }: JsonLine): void {
  if (Buffer.byteLength(text) > MAX_LINE_BYTES) throw tooLong(number);
  if (isTooDeep(text)) throw new LineError(number, `the line nests deeper than ${limits.dataDepth} levels`);
}

function tooLong(number: number): LineError {
  return new LineError(number, `the line is too large: the limit is ${MAX_LINE_BYTES} bytes`);
}

function readLine(text: string, line: TextLine, keepBroken: boolean): JsonLine {
  const { number } = line;
  try {
    return { number, text, value: JSON.parse(text) };
  } catch (error) {
    const problem = diagnose(text, line, error as SyntaxError);
    if (!keepBroken || !(problem instanceof BrokenLine)) throw problem;
    return { number, text: JSON.stringify(text), value: text, unreadable: true };
  }
}

function diagnose(text: string, { number, terminated }: TextLine, { message }: SyntaxError): LineError {
  const position = Number(/ at position (\d+)/.exec(message)?.[1]);
  const ranOut = position >= text.length || message.startsWith('Unexpected end');
  if (ranOut && !terminated) return new UnfinishedLine(number, 'the last line is incomplete');
  if (ranOut) return new BrokenLine(number, 'the line ends inside a JSON value: each value must be whole on one line');
  if (/\r[{[]/.test(text)) return new LineError(number, 'the lines end in a bare CR: save the file with LF or CRLF');
  if (text.includes('\0')) return new BrokenLine(number, 'the line holds NUL bytes: expected UTF-8 or UTF-16 text');
  return new BrokenLine(number, `the line is not one JSON value (${message})`);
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
