import type { UIMessage } from 'ai';
import { isRecord, tryParse } from '../../json-text';
import { HistoryError } from '../shared/history-error';
import { requireName, type AdapterOptions } from '../shared/options';

/**
 * A chat's events. The markers and chunks of one answer have the same `id`, which is also the holder of its lease.
 * The order of the messages follows from `type` and `id` alone, which a redaction keeps.
 */
export const EVENT = {
  /** A finished message. If the chat has one with its `id`, it replaces that one and drops all that follow. */
  message: 'message',
  /** Drops the message with its `id`, and all that follow. */
  rewind: 'chat.rewind',
  start: 'answer.start',
  /** Only `recordUIMessageStream` writes these. The store's chunks go to the draft. */
  chunk: 'answer.chunk',
  /** The store writes it only for an answer that left no message. */
  end: 'answer.end',
} as const;

export const DEFAULT_PREFIX = 'chat/';

/** Format 1 is that of `recordUIMessageStream`, whose readers thus refuse the store's chats. */
const STORE_FORMAT = 2;

/** Why a message is not as its author finished it. */
export type MessageState = 'stopped' | 'failed' | 'interrupted' | 'removed';

export interface ChatStoreOptions extends AdapterOptions {
  /** Where your server serves a chat's file. Without it, messages are loaded with their files in `data:` URLs. */
  fileUrl?: (file: { chatId: string; fileId: string }) => string;
  /** Which URLs a browser may attach, besides `data:` and the chat's own files. Default: none. */
  allowFileUrl?: (url: string) => boolean;
  /** How long a chat stays busy after the server that was answering has died. Default: 15. */
  leaseSeconds?: number;
  /** Told of the failures whose details a browser is not given. Default: `console.error`. */
  onError?: (error: unknown) => void;
}

/** One chat of a store. */
export interface ChatPlace extends ChatStoreOptions {
  chatId: string;
  ref: string;
}

export type MessageRecord = UIMessage & { state?: MessageState };

/** The session of a chat, for instance to make a read token for it. */
export function chatRef(chatId: string, prefix = DEFAULT_PREFIX): string {
  return prefix + requireName('chatId', chatId);
}

export function storeEvent(type: string, id: string, record: object = {}) {
  return { type, id, raw: JSON.stringify({ format: STORE_FORMAT, ...record }) };
}

export function readRecord<Shape>(ref: string, { seq, raw }: { seq: number; raw: string }): Shape {
  const record = tryParse(raw);
  if (isRecord(record) && record.format === STORE_FORMAT) return record as Shape;
  throw new HistoryError(ref, 'unreadable', `event ${seq} is not in format ${STORE_FORMAT}, which this version reads`);
}
