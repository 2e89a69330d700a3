import { randomInt } from 'node:crypto';
import { OPEN_ARRAY, OPEN_OBJECT, Scanner } from './scanner';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const UNICODE_ESCAPE = 0x75;
const ESCAPED = new Map(Array.from('bfnrt', (letter, index) => [letter.charCodeAt(0), '\b\f\n\r\t'.charCodeAt(index)]));
/** Up to this many members, looking through the earlier names is quicker than a `Tally`. */
const FEW_MEMBERS = 16;

// Secret, so that nobody can search for two texts with one fingerprint.
const [HIGH_SEED, LOW_SEED] = [randomInt(2 ** 31), randomInt(2 ** 31)];

/**
 * 64 bits that are the same for two valid JSON texts which differ only in white space, the order of members and the
 * escaping of strings. Numbers count as text, since as doubles two different ones can be equal. It takes one pass and
 * builds no value, whatever the text's shape. It is good only within this process.
 */
export function fingerprint(bytes: Buffer): string {
  const walk = new Walk(bytes);
  walk.value();
  return `${walk.high}.${walk.low}`;
}

class Walk {
  high = HIGH_SEED;
  low = LOW_SEED;
  private readonly scanner: Scanner;
  /** The hashes of the names met so far in each object that is open. */
  private readonly names: number[] = [];

  constructor(private readonly bytes: Buffer) {
    this.scanner = new Scanner(bytes);
  }

  value(): void {
    const { scanner, bytes } = this;
    const first = scanner.peek();
    if (first === OPEN_OBJECT) {
      this.object();
    } else if (first === OPEN_ARRAY) {
      this.mix(OPEN_ARRAY);
      for (let more = scanner.enter(first); more; more = scanner.advance(first)) this.value();
    } else if (first === QUOTE) {
      this.string();
    } else {
      for (let at = scanner.skipValue(0); at < scanner.at; at++) this.mix(bytes[at] as number);
    }
    // No character has this code, so it marks the value's end.
    this.mix(-1);
  }

  /** Each member is hashed by itself, and the hashes are added up, so that their order does not count. */
  private object(): void {
    const { scanner, names, high, low } = this;
    const firstName = names.length;
    let many: Tally | undefined;
    let highSum = 0;
    let lowSum = 0;
    for (let more = scanner.enter(OPEN_OBJECT); more; more = scanner.advance(OPEN_OBJECT)) {
      this.high = HIGH_SEED;
      this.low = LOW_SEED;
      this.value();
      scanner.peek();
      scanner.at += 1;

      // Members of one name keep their order, because the last is the one that counts.
      const name = (this.high >>> 0) * 2 ** 21 + (this.low >>> 11);
      let earlier = 0;
      for (let index = firstName; index < names.length; index++) if (names[index] === name) earlier += 1;
      if (names.length - firstName < FEW_MEMBERS) names.push(name);
      else earlier += (many ??= new Tally()).add(name);
      this.mix(earlier);

      this.value();
      highSum = (highSum + this.high) | 0;
      lowSum = (lowSum + this.low) | 0;
    }
    while (names.length > firstName) names.pop();
    this.high = high;
    this.low = low;
    this.mix(OPEN_OBJECT);
    this.mix(highSum);
    this.mix(lowSum);
  }

  /** By its UTF-16 code units, which is what an escape names. */
  private string(): void {
    const { scanner, bytes } = this;
    let at = scanner.at + 1;
    this.mix(QUOTE);
    for (let byte = bytes[at++] as number; byte !== QUOTE; byte = bytes[at++] as number) {
      if (byte === BACKSLASH && bytes[at] === UNICODE_ESCAPE) {
        let unit = 0;
        for (const end = ++at + 4; at < end; at++) unit = 16 * unit + hexDigit(bytes[at] as number);
        this.mix(unit);
      } else if (byte === BACKSLASH) {
        const letter = bytes[at++] as number;
        this.mix(ESCAPED.get(letter) ?? letter);
      } else if (byte < 0x80) {
        this.mix(byte);
      } else {
        const following = byte < 0xe0 ? 1 : byte < 0xf0 ? 2 : 3;
        let point = byte & (0x3f >> following);
        for (const end = at + following; at < end; at++) point = (point << 6) | ((bytes[at] as number) & 0x3f);
        if (following === 3) this.mix(0xd7c0 + (point >> 10));
        this.mix(following === 3 ? 0xdc00 + (point & 0x3ff) : point);
      }
    }
    scanner.at = at;
  }

  private mix(word: number): void {
    const high = Math.imul(this.high ^ word, 0x85ebca6b);
    const low = Math.imul(this.low + high, 0xc2b2ae35);
    this.low = low ^ (low >>> 16);
    this.high = ((high ^ (high >>> 13)) + this.low) | 0;
  }
}

/** Counts hashes, each in the first free slot from its own on. For 600,000 of them a `Map` took four times as long. */
class Tally {
  /** A hash, then its count. */
  private slots = new Float64Array(0);
  private size = 0;

  /** Returns how often it was there before. */
  add(hash: number): number {
    if (4 * this.size >= this.slots.length) this.grow();
    const at = this.slotOf(hash);
    const before = this.slots[at + 1] as number;
    if (before === 0) this.size += 1;
    this.slots[at] = hash;
    this.slots[at + 1] = before + 1;
    return before;
  }

  private slotOf(hash: number): number {
    const { slots } = this;
    const mask = slots.length - 2;
    let at = hash & mask;
    while (slots[at + 1] !== 0 && slots[at] !== hash) at = (at + 2) & mask;
    return at;
  }

  private grow(): void {
    const old = this.slots;
    this.slots = new Float64Array(Math.max(8, 2 * old.length));
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      const at = this.slotOf(old[from] as number);
      this.slots[at] = old[from] as number;
      this.slots[at + 1] = old[from + 1] as number;
    }
  }
}

const hexDigit = (byte: number) => (byte & 0x0f) + (byte > 0x39 ? 9 : 0);
