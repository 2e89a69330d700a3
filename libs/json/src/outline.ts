import { OPEN_ARRAY, OPEN_OBJECT, Scanner } from './scanner';

const LEVELS = 2;
/** Far more than any request may have, so that one with too many can still be told so. */
const MOST_DEPTH = 2000;

/**
 * A JSON text's members with these names, two objects deep. Arrays and deeper objects come empty. Whatever the text
 * holds, it builds no more than that. Throws the scanner's errors.
 */
export function outline(bytes: Buffer, names: ReadonlySet<string>): unknown {
  return read(new Scanner(bytes), names, LEVELS);
}

function read(scanner: Scanner, names: ReadonlySet<string>, levels: number): unknown {
  const opening = scanner.peek();
  if (opening !== OPEN_ARRAY && opening !== OPEN_OBJECT) return scanner.readValue(0);
  if (opening === OPEN_ARRAY || levels === 0) {
    scanner.skipValue(MOST_DEPTH);
    return opening === OPEN_ARRAY ? [] : {};
  }
  const members: Record<string, unknown> = {};
  for (let more = scanner.enter(opening); more; more = scanner.advance(opening)) {
    const name = scanner.readKey();
    if (names.has(name)) members[name] = read(scanner, names, levels - 1);
    else scanner.skipValue(MOST_DEPTH);
  }
  return members;
}
