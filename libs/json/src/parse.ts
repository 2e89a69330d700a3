import { isUtf8 } from 'node:buffer';
import { invalid, limits, Refused, tooLarge } from '#domain';
import { JsonSyntaxError, JsonTooDeep, OPEN_ARRAY, OPEN_OBJECT, Scanner } from './scanner';

/** Member names, with `*` for every item of an array. */
export type JsonPath = readonly string[];

interface Bounds {
  readonly depth: number;
  /** Of each array on the path. */
  readonly items: number;
}

type Walk = Bounds & { builtBytes: number };

/** Of each object on the path. No request has nearly as many fields. */
const MOST_MEMBERS = 64;

const REQUEST_BOUNDS: Bounds = { depth: limits.dataDepth, items: limits.eventsPerRequest };

/**
 * Like `JSON.parse`, but each value at `rawPath` comes back as a Buffer of its own text. Refuses what is not JSON,
 * or is out of bounds.
 */
export function parseKeepingRaw(bytes: Buffer, rawPath: JsonPath, bounds: Bounds = REQUEST_BOUNDS): unknown {
  const { depth } = bounds;
  if (!isUtf8(bytes)) throw new Refused(invalid('The request is not valid UTF-8.'));
  const scanner = new Scanner(bytes);
  try {
    const value = descend(scanner, rawPath, 0, { ...bounds, builtBytes: 0 });
    scanner.expectEnd();
    return value;
  } catch (error) {
    if (error instanceof JsonSyntaxError) throw new Refused(invalid(`The request is not JSON: ${error.message}.`));
    if (error instanceof JsonTooDeep) throw tooLarge(`A value may have ${depth} levels of nesting.`, depth);
    throw error;
  }
}

function descend(scanner: Scanner, path: JsonPath, level: number, walk: Walk): unknown {
  const { depth, items: mostItems } = walk;
  const step = path[level];
  if (step === undefined) return scanner.bytes.subarray(scanner.skipValue(depth), scanner.at);

  const opening = scanner.peek();
  if (step === '*' && opening === OPEN_ARRAY) {
    const items: unknown[] = [];
    for (let more = scanner.enter(opening); more; more = scanner.advance(opening)) {
      if (items.push(descend(scanner, path, level + 1, walk)) > mostItems) {
        throw tooLarge(`${path[level - 1]} may have ${mostItems} items.`, mostItems);
      }
    }
    return items;
  }
  if (step !== '*' && opening === OPEN_OBJECT) {
    const members: Record<string, unknown> = {};
    for (let more = scanner.enter(opening), count = 1; more; more = scanner.advance(opening), count++) {
      if (count > MOST_MEMBERS) throw new Refused(invalid('An object of the request has too many members.'));
      const name = scanner.readKey();
      const value = name === step ? descend(scanner, path, level + 1, walk) : build(scanner, walk);
      if (name === '__proto__') Object.defineProperty(members, name, { value, enumerable: true, configurable: true });
      else members[name] = value;
    }
    return members;
  }
  return build(scanner, walk);
}

/** A few megabytes of small objects would take a second to build, and a hundred times their size. */
function build(scanner: Scanner, walk: Walk): unknown {
  const opening = scanner.peek();
  const start = scanner.skipValue(walk.depth);
  if (opening === OPEN_ARRAY || opening === OPEN_OBJECT) walk.builtBytes += scanner.at - start;
  if (walk.builtBytes <= limits.fieldsBytes) return scanner.valueSince(start);
  throw tooLarge(
    `Outside the events' data, objects and arrays may have ${limits.fieldsBytes} bytes.`,
    limits.fieldsBytes,
  );
}
