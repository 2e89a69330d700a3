import { requireName } from '../shared/options';

/** A chat's events. All those of one answer have the same `id`, which is also the holder of its lease. */
export const EVENT = { start: 'answer.start', chunk: 'answer.chunk', end: 'answer.end' } as const;

/** The session of a chat, for instance to make a read token for it. */
export function chatRef(chatId: string, prefix = 'chat/'): string {
  return prefix + requireName('chatId', chatId);
}
