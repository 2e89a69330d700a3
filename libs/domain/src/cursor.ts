import type { Place } from './session';

/**
 * A cursor is 49 URL-safe characters:
 *
 *     format (1)   session hash (16)   incarnation (12)   nonce (8)   seq (8)   check (4)
 *
 * It grants nothing, so it needs no signature. The check tells a mangled cursor from another session's.
 */
const FORMAT = '1';
const SESSION_CHARS = 16;
const DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_';
const SHAPE = /^1([\w-]{16})([\w-]{12})([\w-]{8})([\w-]{8})[\w-]{4}$/;

/** Added to `seq` by a cursor that has its event behind it, so that a reader who goes backwards gets that event too. */
export const BEYOND = 2 ** 47;

export interface Cursor extends Place {
  readonly session: string;
  readonly incarnation: string;
  readonly beyond?: true;
}

/** The cursors of one commit. They differ only in their tails, so a page of them is cheap. */
export class Cursors {
  static readonly TAIL_CHARS = 12;
  readonly head: string;
  private readonly headCheck: number;

  constructor(sessionHash: string, incarnation: string, nonce: number) {
    const nonceDigits = textOf((target) => put48(target, 0, nonce));
    this.head = FORMAT + sessionHash.slice(0, SESSION_CHARS) + incarnation + nonceDigits;
    let check = 0;
    for (let index = 0; index < this.head.length; index++) check = mix(check, this.head.charCodeAt(index));
    this.headCheck = check;
  }

  at(seq: number): string {
    return this.head + textOf((target) => this.putTail(target, 0, seq));
  }

  /** Returns where the tail ends. */
  putTail(target: Buffer, start: number, seq: number): number {
    const end = put48(target, start, seq);
    let check = this.headCheck;
    for (let at = start; at < end; at++) check = mix(check, target[at] as number);
    return put24(target, end, check);
  }
}

function textOf(put: (target: Buffer) => number): string {
  const target = Buffer.allocUnsafe(Cursors.TAIL_CHARS);
  return target.toString('latin1', 0, put(target));
}

export function cursorAt(sessionHash: string, incarnation: string, place: Place): string {
  return new Cursors(sessionHash, incarnation, place.nonce).at(place.seq);
}

export function parseCursor(text: string): Cursor | null {
  const [, session, incarnation, nonce, seq] = SHAPE.exec(text) ?? [];
  if (!session || !incarnation || !nonce || !seq) return null;
  const cursor = { session, incarnation, nonce: fromDigits(nonce), seq: fromDigits(seq) };
  if (cursorAt(session, incarnation, cursor) !== text) return null;
  return cursor.seq < BEYOND ? cursor : { ...cursor, seq: cursor.seq - BEYOND, beyond: true };
}

export function isCursorOf(cursor: Cursor, sessionHash: string): boolean {
  return sessionHash.startsWith(cursor.session);
}

function mix(check: number, code: number): number {
  return Math.imul(check ^ code, 0x01000193) & 0xffffff;
}

/** Writes 24 bits as four digits, and returns where they end. */
function put24(target: Buffer, at: number, value: number): number {
  for (let index = 0; index < 4; index++) target[at + index] = DIGITS.charCodeAt((value >> (18 - 6 * index)) & 63);
  return at + 4;
}

function put48(target: Buffer, at: number, value: number): number {
  return put24(target, put24(target, at, Math.floor(value / 2 ** 24)), value % 2 ** 24);
}

function fromDigits(digits: string): number {
  return [...digits].reduce((value, digit) => value * 64 + DIGITS.indexOf(digit), 0);
}
