import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Exchange } from './exchange';

/** A client that is cut off while it sends may never read its refusal, so what it sends is thrown away for a while. */
const DISCARD_FOR_MS = 10_000;
/** Node looks at a write's progress only when this runs out, so a stall is noticed after up to twice as long. */
const UNREAD_FOR_MS = 10_000;
const MOST_SENDING_MS = 120_000;

/** For a request that has been answered before all of its body has come. */
export function discardRest(request: IncomingMessage): void {
  const timer = setTimeout(() => request.complete || request.socket.destroy(), DISCARD_FOR_MS).unref();
  request.once('end', () => clearTimeout(timer)).resume();
}

/**
 * Cuts off a reader who stops taking what is written, or takes too long over it, until the exchange ends. Returns the
 * function that gives it its time anew, for a further page.
 */
export function watchReader(response: ServerResponse, exchange: Exchange): () => void {
  const { socket } = response.req;
  const timer = setTimeout(() => socket.destroy(), MOST_SENDING_MS).unref();
  const before = socket.timeout ?? 0;
  // With nothing to send, it is the gateway that keeps the reader waiting.
  response.setTimeout(UNREAD_FOR_MS, () => response.writableLength > 0 && socket.destroy());
  exchange.onEnd(() => {
    clearTimeout(timer);
    // Node may have set its own for a connection that is kept alive.
    if (socket.timeout === UNREAD_FOR_MS) socket.setTimeout(before);
  });
  return () => timer.refresh();
}
