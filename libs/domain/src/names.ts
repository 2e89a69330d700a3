import { limits } from './limits';

// With the `u` flag, \p{Cs} matches only unpaired surrogates. UTF-8 would turn each into U+FFFD, and two names into one.
const FORBIDDEN = /[\p{Cc}\p{Cs}]/u;

export function fitsCodePoints(text: string, most: number): boolean {
  return text.length <= most || (text.length <= 2 * most && [...text].length <= most);
}

/** An event's `type`, `role` or `id`. */
export function isTag(value: unknown): value is string {
  return typeof value === 'string' && value !== '' && fitsCodePoints(value, limits.nameCodePoints);
}

export function isPlainText(value: unknown, mostCodePoints: number): value is string {
  return typeof value === 'string' && fitsCodePoints(value, mostCodePoints) && !FORBIDDEN.test(value);
}

/** It may have line breaks, as one that is taken from a message does, but not what Postgres refuses in JSON. */
export function isTitle(value: unknown): value is string {
  return typeof value === 'string' && fitsCodePoints(value, limits.titleCodePoints) && !/[\0\p{Cs}]/u.test(value);
}

/** A tenant, a principal, or any other name that is compared exactly. */
export function isName(value: unknown): value is string {
  return value !== '' && isPlainText(value, limits.nameCodePoints);
}

/** URL parsers resolve `.` and `..`, so no client could address a session with either name. */
export function isRef(value: unknown): value is string {
  return isName(value) && value !== '.' && value !== '..';
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** For objects whose members are strings, numbers, booleans or null. */
export function haveSameMembers(a: object, b: object): boolean {
  const membersOf = (of: object) => new Map(Object.entries(of).filter(([, value]) => value !== undefined));
  const [first, second] = [membersOf(a), membersOf(b)];
  return first.size === second.size && [...first].every(([name, value]) => second.get(name) === value);
}

export const BLOB_ID = /^[0-9a-f]{64}$/;

export const isBlobId = (value: unknown): value is string => typeof value === 'string' && BLOB_ID.test(value);

/** Whether the text has a JWT in it, whose first two parts are JSON objects in base64. */
export function holdsToken(text: string): boolean {
  return /eyJ[\w-]*\.eyJ/.test(text);
}
