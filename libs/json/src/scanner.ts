import { decodeText } from './short-strings';

export const QUOTE = 0x22;
const COMMA = 0x2c;
const MINUS = 0x2d;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
export const OPEN_ARRAY = 0x5b;
export const OPEN_OBJECT = 0x7b;
/** A closing bracket or brace is two code points after its opening one. */
const TO_CLOSE = 2;

const ESCAPES = new Set(Buffer.from('"\\/bfnrt'));
const HEX_DIGITS = new Set(Buffer.from('0123456789abcdefABCDEF'));
const LITERALS = new Map(['true', 'false', 'null'].map((word) => [word.charCodeAt(0), Buffer.from(word)]));

export class JsonSyntaxError extends Error {}
export class JsonTooDeep extends Error {}

/**
 * Walks JSON text in UTF-8 and checks its grammar without building values, so that a value's bytes can be kept as
 * they are. It accepts exactly what `JSON.parse` does; that the bytes are valid UTF-8 is for its user to check.
 */
export class Scanner {
  at = 0;
  private readonly words: DataView;

  constructor(readonly bytes: Buffer) {
    this.words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Moves to the next byte that is not white space, and returns it. */
  peek(): number | undefined {
    let byte = this.bytes[this.at];
    while (byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09) byte = this.bytes[++this.at];
    return byte;
  }

  /** Moves past one value with at most `depth` levels of arrays and objects. Returns where it starts. */
  skipValue(depth: number): number {
    const first = this.peek();
    const start = this.at;
    if (first === QUOTE) {
      this.skipString();
    } else if (first === OPEN_OBJECT || first === OPEN_ARRAY) {
      if (depth === 0) throw new JsonTooDeep();
      for (let more = this.enter(first); more; more = this.advance(first)) {
        if (first === OPEN_OBJECT) this.skipKey();
        this.skipValue(depth - 1);
      }
    } else if (first === MINUS || isDigit(first)) {
      this.skipNumber();
    } else {
      const literal = LITERALS.get(first ?? 0) ?? this.fail();
      for (let index = 1; index < literal.length; index++)
        if (this.bytes[start + index] !== literal[index]) this.fail();
      this.at += literal.length;
    }
    return start;
  }

  /** Steps into the array or object that `peek` has found. False if it is empty, and thus already behind. */
  enter(opening: number): boolean {
    this.at += 1;
    if (this.peek() !== opening + TO_CLOSE) return true;
    this.at += 1;
    return false;
  }

  /** After an item or a member: true if another follows. */
  advance(opening: number): boolean {
    const byte = this.peek();
    if (byte !== COMMA && byte !== opening + TO_CLOSE) this.fail();
    this.at += 1;
    return byte === COMMA;
  }

  readKey(): string {
    this.peek();
    const start = this.at;
    return this.decodeString(start, this.skipKey());
  }

  readValue(depth: number): unknown {
    return this.valueSince(this.skipValue(depth));
  }

  /** Builds the value that has just been skipped. */
  valueSince(start: number): unknown {
    if (this.bytes[start] === QUOTE) return this.decodeString(start, this.at);
    return JSON.parse(this.bytes.toString('utf8', start, this.at));
  }

  expectEnd(): void {
    if (this.peek() !== undefined) this.fail();
  }

  private decodeString(start: number, end: number): string {
    const inner = decodeText(this.bytes, start + 1, end - 1);
    return inner.includes('\\') ? (JSON.parse(`"${inner}"`) as string) : inner;
  }

  /** Moves past a member's name and its colon. Returns where the name ends. */
  private skipKey(): number {
    if (this.peek() !== QUOTE) this.fail();
    this.skipString();
    const end = this.at;
    if (this.peek() !== COLON) this.fail();
    this.at += 1;
    return end;
  }

  private skipString(): void {
    const { bytes, words } = this;
    const { length } = bytes;
    let at = this.at + 1;
    while (at < length) {
      while (at + 4 < length && isPlain(words.getInt32(at, true))) at += 4;
      const byte = bytes[at] as number;
      if (byte === QUOTE) {
        this.at = at + 1;
        return;
      }
      if (byte === BACKSLASH) at += this.escapeLength(at);
      else if (byte >= 0x20) at += 1;
      else break;
    }
    this.fail(at);
  }

  private escapeLength(at: number): number {
    if (ESCAPES.has(this.bytes[at + 1] ?? 0)) return 2;
    if (this.bytes[at + 1] !== 0x75) this.fail(at);
    for (let digit = at + 2; digit < at + 6; digit++) if (!HEX_DIGITS.has(this.bytes[digit] ?? 0)) this.fail(at);
    return 6;
  }

  private skipNumber(): void {
    this.skipOne(MINUS);
    if (!this.skipOne(0x30)) this.skipDigits();
    if (this.skipOne(0x2e)) this.skipDigits();
    if (this.skipOne(0x65) || this.skipOne(0x45)) {
      if (!this.skipOne(0x2b)) this.skipOne(MINUS);
      this.skipDigits();
    }
  }

  private skipOne(byte: number): boolean {
    const found = this.bytes[this.at] === byte;
    if (found) this.at += 1;
    return found;
  }

  private skipDigits(): void {
    if (!isDigit(this.bytes[this.at])) this.fail();
    while (isDigit(this.bytes[this.at])) this.at += 1;
  }

  private fail(at = this.at): never {
    throw new JsonSyntaxError(at < this.bytes.length ? `unexpected character at byte ${at}` : 'it ends too early');
  }
}

function isDigit(byte: number | undefined): boolean {
  return byte !== undefined && byte >= 0x30 && byte <= 0x39;
}

/** True if none of four bytes is a quote, a backslash or a control character. Each test sets a byte's top bit. */
function isPlain(word: number): boolean {
  const quote = word ^ 0x22222222;
  const backslash = word ^ 0x5c5c5c5c;
  const found = ((word - 0x20202020) | (quote - 0x01010101) | (backslash - 0x01010101)) & ~word;
  return (found & 0x80808080) === 0;
}
