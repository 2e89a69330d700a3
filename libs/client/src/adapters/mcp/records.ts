import type { JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js';
import { isRecord } from '../../json-text';
import type { RawEvent } from '../../types/events';
import { decodeRecord, encodeRecord } from '../shared/encoding';
import type { RawNewEvent } from '../shared/writing';

/** A session's events. The `id` of each is its stream's. */
export const EVENT = {
  protocol: 'mcp.message',
  /** What a tool has answered, laid out so that previews and search find its text. */
  toolResult: 'message',
  /** Messages before this one could not be stored. */
  gap: 'mcp.gap',
} as const;

export function eventOf(streamId: string, message: JSONRPCMessage): RawNewEvent {
  if (!('result' in message) || !Array.isArray(message.result?.content)) {
    return { type: EVENT.protocol, id: streamId, raw: JSON.stringify(message) };
  }
  const { result, ...envelope } = message;
  return { type: EVENT.toolResult, role: 'tool', id: streamId, raw: encodeRecord({ envelope, message: result }) };
}

export function gapOf(streamId: string): RawNewEvent {
  return { type: EVENT.gap, id: streamId, raw: encodeRecord({}) };
}

/** Undefined for what a client could not parse: a redacted message, or the `{}` with which the transport primes a stream. */
export function messageOf(
  ref: string,
  event: Pick<RawEvent, 'seq' | 'type' | 'raw' | 'redacted'>,
): JSONRPCMessage | undefined {
  if (event.redacted) return undefined;
  if (event.type === EVENT.toolResult) {
    const { envelope, message } = decodeRecord<{ envelope: object; message: object }>(ref, event);
    return { result: message, ...envelope } as JSONRPCMessage;
  }
  const data: unknown = JSON.parse(event.raw);
  return isRecord(data) && 'jsonrpc' in data ? (data as JSONRPCMessage) : undefined;
}

/** The `.2` makes version 0.1 refuse the id. Its replay would leave out tools' results. */
export function eventIdOf(sessionId: string | null, seq: number): string {
  return `${sessionId}:${seq}.2`;
}

export function parseEventId(eventId: string): { sessionId: string; seq: number } | undefined {
  const [, sessionId, digits] = /^(.+):([1-9]\d{0,14})(?:\.2)?$/.exec(eventId) ?? [];
  return sessionId === undefined ? undefined : { sessionId, seq: Number(digits) };
}
