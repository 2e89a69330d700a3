import { isRecord } from '../../../json-text';
import { isMessage, isPlainObject, type Fields } from './forms';

/** `{ [HOLE]: n }` stands for list n: in an array for all of its messages, and elsewhere for its only one. */
const HOLE = '$messages';
/** Messages lie near the top: in an input, a `Send`, a snapshot. */
const MAX_DEPTH = 8;
/** How far a message is searched for what only a custom serializer knows. */
const MAX_MESSAGE_DEPTH = 32;

export interface Parted {
  /** The value, with holes. It shares all else with the original. */
  readonly rest: unknown;
  readonly lists: readonly unknown[][];
}

/** Takes the messages out of a channel's value. With `onlyData`, it leaves those that hold an instance of some class. */
export function takeMessages(channel: string, value: unknown, onlyData: boolean): Parted {
  const lists: unknown[][] = [];
  const ancestors = new Set<unknown>();
  let looksLikeHole = false;
  const isTaken = (item: unknown, shorthand: boolean) => isMessage(item, shorthand) && (!onlyData || isData(item));
  const holeFor = (list: unknown[]) => ({ [HOLE]: lists.push(list) - 1 });

  function leave(object: object): object {
    looksLikeHole ||= hasHole(object, ancestors.size);
    return object;
  }

  function inArray(items: readonly unknown[], shorthand: boolean): unknown[] {
    const rest: unknown[] = [];
    let list: unknown[] | undefined;
    for (const item of items) {
      if (!isTaken(item, shorthand)) {
        list = undefined;
        rest.push(visit(item, false));
      } else if (list) list.push(item);
      else rest.push(holeFor((list = [item])));
    }
    return rest;
  }

  function inObject(object: Fields, shorthand: boolean): unknown {
    looksLikeHole ||= HOLE in object;
    // LangGraph's own wrappers: a Send, an Overwrite, a DeltaSnapshot.
    const isWrapper = typeof object.lg_name === 'string';
    if (!isWrapper && (!isPlainObject(object) || 'toJSON' in object)) return leave(object);
    const isInput = channel === '__start__' && object === value;
    const members = Object.entries(object).map(([name, member]) => {
      const isMessages = isInput
        ? name === 'messages'
        : shorthand && (name === '__overwrite__' || (isWrapper && name === 'value'));
      return [name, visit(member, isMessages)] as const;
    });
    return Object.setPrototypeOf(Object.fromEntries(members), Object.getPrototypeOf(object) as object | null);
  }

  function visit(item: unknown, shorthand: boolean): unknown {
    if (!Array.isArray(item) && isTaken(item, shorthand)) return holeFor([item]);
    if (typeof item !== 'object' || item === null || ancestors.has(item)) return item;
    if (ancestors.size === MAX_DEPTH) return leave(item);
    const before = lists.length;
    ancestors.add(item);
    const rest = Array.isArray(item) ? inArray(item, shorthand) : inObject(item as Fields, shorthand);
    ancestors.delete(item);
    return lists.length > before ? rest : item;
  }

  const rest = visit(value, channel === 'messages');
  return looksLikeHole ? { rest: value, lists: [] } : { rest, lists };
}

/** Undoes `takeMessages`, changing `rest`. `messagesOf` must give one message for a list that `standsAlone`. */
export async function fillHoles(
  rest: unknown,
  messagesOf: (list: number, standsAlone: boolean) => Promise<unknown[]>,
  depth = 0,
): Promise<unknown> {
  if (isHole(rest)) return (await messagesOf(rest[HOLE], true))[0];
  if (typeof rest !== 'object' || rest === null || ArrayBuffer.isView(rest) || depth === MAX_DEPTH) return rest;
  if (Array.isArray(rest)) {
    const filled = rest.map(async (item: unknown) =>
      isHole(item) ? messagesOf(item[HOLE], false) : [await fillHoles(item, messagesOf, depth + 1)],
    );
    return (await Promise.all(filled)).flat();
  }
  for (const [name, member] of Object.entries(rest)) {
    const filled = await fillHoles(member, messagesOf, depth + 1);
    if (filled !== member) Reflect.defineProperty(rest, name, { value: filled });
  }
  return rest;
}

function isHole(value: unknown): value is { [HOLE]: number } {
  return isRecord(value) && typeof value[HOLE] === 'number';
}

/** Whether `fillHoles` would find one. */
function hasHole(value: unknown, depth: number): boolean {
  if (isHole(value)) return true;
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value) || depth === MAX_DEPTH) return false;
  return Object.values(value).some((member) => hasHole(member, depth + 1));
}

/** Whether the default serializer loses nothing of it. */
function isData(value: unknown, depth = 0): boolean {
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value !== 'object' || value === null) return typeof value !== 'bigint';
  if (value instanceof Uint8Array) return true;
  const isKnown = depth === 0 || Array.isArray(value) || isPlainObject(value);
  return isKnown && depth < MAX_MESSAGE_DEPTH && Object.values(value).every((member) => isData(member, depth + 1));
}
