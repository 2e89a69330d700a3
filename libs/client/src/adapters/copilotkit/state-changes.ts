// An agent's state often holds a list or a document that grows, so only its changes are stored. JSON Patch cannot add
// to a text, and rewrites a whole list for an item at its front.
import { isRecord } from '../../json-text';
import { canonicalJson } from '../shared/encoding';

type Path = (string | number)[];

/** With no other member than `path`, it deletes. */
export type StateChange =
  | { path: Path; set?: unknown }
  | { path: Path; append: string }
  | { path: Path; at: number; remove: number; insert: unknown[] };

/** A shorter text is stored whole, so that whoever has to redact it can find it. */
const LONG_TEXT_CHARS = 1_024;

export const replacement = (state: unknown): StateChange => ({ path: [], set: state });

/** Both are values that `JSON.parse` could have given. */
export function changesBetween(before: unknown, after: unknown, path: Path = []): StateChange[] {
  if (before === after) return [];
  if (Array.isArray(before) && Array.isArray(after)) return listChanges(before, after, path);
  if (isRecord(before) && isRecord(after)) {
    return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key) =>
      changesBetween(memberOf(before, key), memberOf(after, key), [...path, key]),
    );
  }
  const isLongText = typeof before === 'string' && before.length >= LONG_TEXT_CHARS;
  if (isLongText && typeof after === 'string' && after.startsWith(before)) {
    return [{ path, append: after.slice(before.length) }];
  }
  return [{ path, set: after }];
}

function listChanges(before: unknown[], after: unknown[], path: Path): StateChange[] {
  const shorter = Math.min(before.length, after.length);
  let sameAtEnd = 0;
  const isSameFromEnd = (index: number) => canonicalJson(before.at(-1 - index)) === canonicalJson(after.at(-1 - index));
  while (sameAtEnd < shorter && isSameFromEnd(sameAtEnd)) sameAtEnd++;

  const at = shorter - sameAtEnd;
  const changes = after.slice(0, at).flatMap((item, index) => changesBetween(before[index], item, [...path, index]));
  if (before.length === after.length) return changes;
  return [...changes, { path, at, remove: before.length - shorter, insert: after.slice(at, after.length - sameAtEnd) }];
}

/** It may alter `state`. */
export function applyChange(state: unknown, change: StateChange, depth = 0): unknown {
  const key = change.path[depth];
  if (key === undefined) {
    if ('append' in change) return `${state as string}${change.append}`;
    if (!('insert' in change)) return change.set;
    const list = state as unknown[];
    return list.slice(0, change.at).concat(change.insert, list.slice(change.at + change.remove));
  }
  const parent = state as object;
  const value = applyChange(memberOf(parent, key), change, depth + 1);
  // An assignment to `__proto__` would not make a member.
  if (value === undefined) Reflect.deleteProperty(parent, key);
  else Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });
  return parent;
}

function memberOf(parent: object, key: string | number): unknown {
  return Object.hasOwn(parent, key) ? Reflect.get(parent, key) : undefined;
}
