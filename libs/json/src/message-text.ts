import { limits } from '#domain';
import { OPEN_ARRAY, OPEN_OBJECT, QUOTE, Scanner } from './scanner';

/** Where a message's text may stand, and what it may be wrapped in, each in the order of preference. */
const CARRIERS = ['content', 'parts', 'text'];
const WRAPPERS = ['message', 'payload', 'data'];
const MEMBERS = new Set([...CARRIERS, ...WRAPPERS, 'type', 'thought']);
/** A model's reasoning is not among these: it has other types, or in Gemini's format `"thought": true`. */
const TEXT_PARTS = new Set(['text', 'input_text', 'output_text']);
const START_OF_TRUE = 't'.charCodeAt(0);

/**
 * What a person would read in a message whose `data` is this valid JSON, with a line break between its parts. It may stop
 * once it has `enoughChars`, and builds nothing but the text.
 */
export function messageText(data: Buffer, enoughChars = Infinity): string {
  const scanner = new Scanner(data);
  const plain = stringAt(scanner, 0);
  if (plain !== undefined) return plain;

  const members = membersAt(scanner, 0);
  for (const wrapper of [null, ...WRAPPERS]) {
    const inner = wrapper === null ? members : membersAt(scanner, members.get(wrapper));
    for (const carrier of CARRIERS) {
      const text = textAt(scanner, inner.get(carrier), enoughChars);
      if (text) return text;
    }
  }
  return '';
}

/** Of a string, a text part, or an array of either. */
function textAt(scanner: Scanner, at: number | undefined, enoughChars: number): string {
  if (moveTo(scanner, at) !== OPEN_ARRAY) return partAt(scanner, at);
  let text = '';
  for (let more = scanner.enter(OPEN_ARRAY); more && text.length < enoughChars; more = scanner.advance(OPEN_ARRAY)) {
    const start = scanner.skipValue(limits.dataDepth);
    const end = scanner.at;
    const part = partAt(scanner, start);
    if (part) text += text ? `\n${part}` : part;
    scanner.at = end;
  }
  return text;
}

function partAt(scanner: Scanner, at: number | undefined): string {
  if (moveTo(scanner, at) !== OPEN_OBJECT) return stringAt(scanner, at) ?? '';
  const members = membersAt(scanner, at);
  if (!TEXT_PARTS.has(stringAt(scanner, members.get('type')) ?? 'text')) return '';
  if (moveTo(scanner, members.get('thought')) === START_OF_TRUE) return '';
  return stringAt(scanner, members.get('text')) ?? '';
}

function stringAt(scanner: Scanner, at: number | undefined): string | undefined {
  return moveTo(scanner, at) === QUOTE ? (scanner.readValue(0) as string) : undefined;
}

/** Where the values of an object's members begin. Empty for any other value. */
function membersAt(scanner: Scanner, at: number | undefined): Map<string, number> {
  const members = new Map<string, number>();
  if (moveTo(scanner, at) !== OPEN_OBJECT) return members;
  for (let more = scanner.enter(OPEN_OBJECT); more; more = scanner.advance(OPEN_OBJECT)) {
    const [name, start] = [scanner.readKey(), scanner.skipValue(limits.dataDepth)];
    if (MEMBERS.has(name)) members.set(name, start);
  }
  return members;
}

/** Returns the first byte of the value there. */
function moveTo(scanner: Scanner, at: number | undefined): number | undefined {
  if (at === undefined) return undefined;
  scanner.at = at;
  return scanner.peek();
}
