import { isSessionlogError, type ErrorCode } from '../../errors';
import { HistoryError } from '../shared/history-error';

const STATUS_OF_FAULT = { invalid: 400, not_found: 404, busy: 409, stale: 409 } as const;

export type ChatFault = keyof typeof STATUS_OF_FAULT;

/** A request that the chat store refuses. Its message is fit to show to the user. */
export class ChatError extends Error {
  override readonly name = 'ChatError';

  constructor(
    readonly fault: ChatFault,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

const REFUSALS: Partial<Record<ErrorCode, [status: number, text: string]>> = {
  INVALID_REQUEST: [400, 'The request is not valid.'],
  NOT_FOUND: [404, 'It was not found.'],
  ALREADY_EXISTS: [409, 'There is already such a chat.'],
  ON_HOLD: [409, 'The chat is on a legal hold.'],
  TOO_LARGE: [413, 'It is too large.'],
  QUOTA_EXCEEDED: [429, 'There is no room for more.'],
  RATE_LIMITED: [429, 'Too many requests. Try again in a moment.'],
};

export const busy = () => new ChatError('busy', 'An answer is still being written. Wait for it, or stop it.');

/**
 * The response for what a call of the store has thrown, in plain text, which `useChat` gives as `error.message`.
 * Whatever is not the user's to mend goes to `onError`, and its details stay out of the response.
 */
export function errorResponse(error: unknown, onError: (error: unknown) => void = console.error): Response {
  if (error instanceof ChatError) return new Response(error.message, { status: STATUS_OF_FAULT[error.fault] });
  if (error instanceof HistoryError && ['partial', 'aged_out', 'timed_reset'].includes(error.fault)) {
    return new Response('Some of this chat is no longer kept.', { status: 410 });
  }
  const refusal = isSessionlogError(error) && REFUSALS[error.code];
  if (refusal) return new Response(refusal[1], { status: refusal[0] });

  onError(error);
  return isSessionlogError(error) && error.retryable
    ? new Response('Chats cannot be reached right now. Try again.', { status: 503 })
    : new Response('Something went wrong.', { status: 500 });
}
