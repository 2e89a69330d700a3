import { badResponse, invalidRequest } from './errors';
import { childTexts, isRecord, memberText, tryParse } from './json-text';
import type { Chunks, NewEvent, PageInfo, SessionEvent } from './types/events';

const LONE_SURROGATE = /\p{Surrogate}/u;

export function encodeEvents(events: NewEvent | readonly NewEvent[]): string[] {
  return [events].flat().map((event, index) => encodeEvent(event, `events[${index}]`));
}

export function encodeEvent(event: NewEvent, field = 'event'): string {
  if (!isRecord(event)) throw invalidRequest(`${field} must be an object`);
  const { raw, data, ...fields } = event;
  if (raw === undefined) return stringify({ ...fields, data }, field);
  return withMember(stringify(fields, field), 'data', checkRaw(raw, `${field}.raw`));
}

/** As in any JSON array, `undefined` becomes null. */
export function encodeChunk(chunk: unknown): string {
  return stringify([chunk], 'A chunk').slice(1, -1);
}

export function checkRaw(raw: unknown, field: string): string {
  // Spliced in unchecked, `1,"system":true` would become fields of the event.
  if (typeof raw !== 'string' || tryParse(raw) === undefined) {
    throw invalidRequest(`${field} must be the text of one JSON value`);
  }
  if (LONE_SURROGATE.test(raw)) {
    throw invalidRequest(`${field} holds a lone surrogate, which UTF-8 cannot carry: write it as a \\u escape`);
  }
  return raw;
}

export function stringify(value: object, field: string): string {
  try {
    return JSON.stringify(value);
  } catch (cause) {
    throw invalidRequest(`${field} cannot be written as JSON: ${(cause as Error).message}`, cause);
  }
}

/** Adds a member, given as JSON text, to the text of an object. */
export function withMember(object: string, name: string, value: string): string {
  return `${object.slice(0, -1)}${object === '{}' ? '' : ','}"${name}":${value}}`;
}

export function decodeObject(text: string): Record<string, unknown> {
  const value = tryParse(text);
  if (!isRecord(value)) throw badResponse('The answer is not a JSON object');
  return value;
}

export function decodeEvent(text: string, raw = false): SessionEvent {
  return checkEvent(decodeObject(text), raw ? text : undefined);
}

export function decodePage<Page extends PageInfo>(text: string, list: 'events' | 'messages', raw = false): Page {
  const page = decodeObject(text);
  const events = page[list];
  const canGoOn = typeof page.next_cursor === 'string' || (page.next_cursor === null && !page.has_more);
  if (!Array.isArray(events) || typeof page.has_more !== 'boolean' || !canGoOn) {
    throw badResponse(`The answer is not a page of ${list}`);
  }
  const texts = raw ? childTexts(memberText(text, list) ?? '') : [];
  events.forEach((event, index) => checkEvent(event, texts[index]));
  return page as unknown as Page;
}

export function decodeChunks<Holder extends Chunks>(text: string, raw = false): Holder {
  const holder = decodeObject(text);
  if (!Array.isArray(holder.chunks) || typeof holder.first_index !== 'number') {
    throw badResponse('The answer is not part of a draft');
  }
  if (raw) holder.raw = childTexts(memberText(text, 'chunks') ?? '');
  return holder as unknown as Holder;
}

function checkEvent(value: unknown, text: string | undefined): SessionEvent {
  if (!isRecord(value) || typeof value.seq !== 'number' || typeof value.cursor !== 'string' || !('data' in value)) {
    throw badResponse('The answer holds something that is not an event');
  }
  if (text !== undefined) value.raw = memberText(text, 'data');
  return value as unknown as SessionEvent;
}
