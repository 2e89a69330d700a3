import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex } from '@noble/hashes/utils.js';
import { isRecord, tryParse } from '../../json-text';
import type { RawEvent } from '../../types/events';
import { HistoryError } from './history-error';
import { needsRedacted } from './redaction';

/** Each byte is an argument of one call, and the stack limits those. */
const BYTES_PER_CALL = 8_192;

/** Each kind of record that adapters define has a format, counted from 1. A framework's own items are stored as they are. */
export function encodeRecord(record: object, format = 1): string {
  return JSON.stringify({ format, ...record });
}

export function decodeRecord<Shape>(
  ref: string,
  event: Pick<RawEvent, 'seq' | 'raw' | 'redacted'>,
  newestFormat = 1,
): Shape {
  if (event.redacted) throw needsRedacted(ref, event.seq);
  const record = tryParse(event.raw);
  if (isRecord(record) && typeof record.format === 'number' && record.format >= 1 && record.format <= newestFormat)
    return record as Shape;
  throw new HistoryError(ref, 'unreadable', `event ${event.seq} is not in a format that this version reads`);
}

/**
 * 128 bits of SHA-256, for names that would not fit a ref or an event's `id`. With Web Crypto, which goes to another thread
 * for each, a LangGraph turn takes a tenth more CPU.
 */
export function digest(value: unknown): string {
  return bytesToHex(sha256(canonicalJson(value)).subarray(0, 16));
}

/** Equal for values that differ only in the order of their keys. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, member: unknown) =>
    isRecord(member) ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1))) : member,
  );
}

export function toBase64(bytes: Uint8Array): string {
  let binary = '';
  for (let start = 0; start < bytes.length; start += BYTES_PER_CALL) {
    binary += String.fromCharCode(...bytes.subarray(start, start + BYTES_PER_CALL));
  }
  return btoa(binary);
}

export function fromBase64(text: string): Uint8Array {
  const binary = atob(text);
  // `Uint8Array.from` would first make a list with an element for each byte.
  return new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
}
