import { createScanner } from 'jsonc-parser';
import { asList, asRecord, type Line } from './formats/reading';
import { checkLimits, LineError, type JsonLine } from './json-lines';
import { splitLines } from './text-lines';

/** A whole JSON file is read into memory. */
const MAX_DOCUMENT_CHARS = 256 * 1024 * 1024;

/** Where an object may keep its conversation. */
const LISTS = ['messages', 'chatMessages', 'history', 'items'];

export interface JsonDocument {
  /** An object's members, with an empty list in place of its items. */
  head: Line;
  isList: boolean;
  /** The names of the members beside the list. */
  beside: string[];
  /** Each as it is written, but for the white space between its tokens. */
  items: JsonLine[];
}

/** The file's text, or undefined if it goes on after a first line that is whole, as JSON Lines does. */
export async function readDocumentText(source: AsyncIterable<Buffer>): Promise<string | undefined> {
  let whole = '';
  let filledLines = 0;
  for await (const { text } of splitLines(source, MAX_DOCUMENT_CHARS)) {
    if (text === null || whole.length + text.length > MAX_DOCUMENT_CHARS)
      throw new Error(`a whole JSON file may have ${MAX_DOCUMENT_CHARS} characters. Save it as JSON Lines`);
    if (text.trim() !== '' && ++filledLines === 2 && isJson(whole.trim())) return undefined;
    whole += `${text}\n`;
  }
  return filledLines === 0 ? undefined : whole;
}

/** The items of an array, or of an object's list of messages. Any other value is one item. */
export function parseDocument(text: string): JsonDocument {
  const value = parse(text);
  const lists = LISTS.filter((name) => Array.isArray(asRecord(value)[name]));
  const member = lists.find((name) => asList(asRecord(value)[name]).length > 0) ?? lists[0];
  const list = member === undefined ? value : asRecord(value)[member];
  const values = Array.isArray(list) ? list : [value];
  const depth = member === undefined ? Number(Array.isArray(value)) : 2;
  const items = textsAt(text, depth, member).map((item, index) => ({ ...item, value: values[index] as unknown }));
  items.forEach(checkLimits);
  const beside = member === undefined ? [] : Object.keys(asRecord(value)).filter((name) => name !== member);
  return { head: { ...asRecord(value), ...(member && { [member]: [] }) }, isList: depth > 0, beside, items };
}

/** Without the white space between its tokens. */
export function compact(text: string): string {
  parse(text);
  return textsAt(text, 0, undefined)[0]?.text ?? text;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const { message } = error as SyntaxError;
    const position = / at position (\d+)/.exec(message)?.[1];
    const problem = `the file is not one JSON value (${message})`;
    if (position === undefined) throw new Error(problem, { cause: error });
    throw new LineError(text.slice(0, Number(position)).trimEnd().split('\n').length, problem);
  }
}

/** The values that stand `depth` brackets deep in valid JSON, and inside `member` if that is given. */
function textsAt(json: string, depth: number, member: string | undefined): Omit<JsonLine, 'value'>[] {
  const scanner = createScanner(json, true);
  let found: { number: number; tokens: string[] }[] = [];
  let [level, previous, isInside] = [0, '', member === undefined];
  for (scanner.scan(); scanner.getTokenOffset() < json.length; scanner.scan()) {
    const token = json.slice(scanner.getTokenOffset(), scanner.getPosition());
    if (token === '}' || token === ']') level--;
    if (member !== undefined && level === 1 && token === ':') {
      isInside = JSON.parse(previous) === member;
      // Of two members with one name the last counts, as in `JSON.parse`.
      if (isInside) found = [];
    }
    if (isInside && level >= depth && !(level === depth && token === ',')) {
      const begins = level === depth && token !== '}' && token !== ']';
      if (begins) found.push({ number: scanner.getTokenStartLine() + 1, tokens: [] });
      found.at(-1)?.tokens.push(token);
    }
    if (token === '{' || token === '[') level++;
    previous = token;
  }
  return found.map(({ number, tokens }) => ({ number, text: tokens.join('') }));
}
