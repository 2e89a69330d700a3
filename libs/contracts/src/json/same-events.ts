import { limits, type NewEvent } from '#domain';
import { OPEN_ARRAY, OPEN_OBJECT, Scanner } from './scanner';

/** Whether a retry holds the events of the first attempt, apart from white space, key order and string escapes. */
export function sameEvents(first: readonly NewEvent[], retry: readonly NewEvent[]): boolean {
  return first.length === retry.length && first.every((event, index) => sameEvent(event, retry[index]));
}

function sameEvent(a: NewEvent, b: NewEvent | undefined): boolean {
  if (!b || a.type !== b.type || a.role !== b.role || a.id !== b.id || !a.system !== !b.system) return false;
  return a.data.equals(b.data) || canonical(new Scanner(a.data)) === canonical(new Scanner(b.data));
}

function canonical(scanner: Scanner): string {
  const opening = scanner.peek();
  if (opening !== OPEN_ARRAY && opening !== OPEN_OBJECT) {
    const text = scanner.bytes.toString('utf8', scanner.skipValue(limits.dataDepth), scanner.at);
    // A number stays text: as doubles, two different ones can be equal.
    return text.startsWith('"') ? JSON.stringify(JSON.parse(text)) : text;
  }
  const parts: [name: string, value: string][] = [];
  for (let more = scanner.enter(opening); more; more = scanner.advance(opening)) {
    parts.push([opening === OPEN_OBJECT ? `${JSON.stringify(scanner.readKey())}:` : '', canonical(scanner)]);
  }
  // The sort is stable, so the items of an array and the members of one name keep their order.
  const inner = parts.sort(([a], [b]) => Number(a > b) - Number(a < b)).map((part) => part.join(''));
  return opening === OPEN_OBJECT ? `{${inner.join()}}` : `[${inner.join()}]`;
}
