import type { Place } from './session';

/**
 * A cursor is 49 URL-safe characters:
 *
 *     format (1)   session hash (16)   life (12)   mark (8)   seq (8)   check (4)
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
  readonly life: string;
  readonly beyond?: true;
}

/** Makes the cursors of one commit. They differ only at the end, so a page of them is cheap. */
export function cursorsOf(sessionHash: string, life: string, mark: number): (seq: number) => string {
  const head = FORMAT + sessionHash.slice(0, SESSION_CHARS) + life + eightDigits(mark);
  const headCheck = checkOf(head, 0);
  return (seq) => {
    const digits = eightDigits(seq);
    return head + digits + fourDigits(checkOf(digits, headCheck));
  };
}

export function cursorAt(sessionHash: string, life: string, place: Place): string {
  return cursorsOf(sessionHash, life, place.mark)(place.seq);
}

export function parseCursor(text: string): Cursor | null {
  const [, session, life, mark, seq] = SHAPE.exec(text) ?? [];
  if (!session || !life || !mark || !seq) return null;
  const cursor = { session, life, mark: fromDigits(mark), seq: fromDigits(seq) };
  if (cursorAt(session, life, cursor) !== text) return null;
  return cursor.seq < BEYOND ? cursor : { ...cursor, seq: cursor.seq - BEYOND, beyond: true };
}

export function isCursorOf(cursor: Cursor, sessionHash: string): boolean {
  return sessionHash.startsWith(cursor.session);
}

function checkOf(text: string, start: number): number {
  let check = start;
  for (let i = 0; i < text.length; i++) check = Math.imul(check ^ text.charCodeAt(i), 0x01000193) & 0xffffff;
  return check;
}

/** 24 bits. */
function fourDigits(value: number): string {
  const digit = (shift: number) => DIGITS.charCodeAt((value >> shift) & 63);
  return String.fromCharCode(digit(18), digit(12), digit(6), digit(0));
}

function eightDigits(value: number): string {
  return fourDigits(Math.floor(value / 2 ** 24)) + fourDigits(value % 2 ** 24);
}

function fromDigits(digits: string): number {
  return [...digits].reduce((value, digit) => value * 64 + DIGITS.indexOf(digit), 0);
}
