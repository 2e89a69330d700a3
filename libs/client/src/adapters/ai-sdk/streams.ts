import type { SessionlogError } from '../../errors';
import type { Scope } from '../../waiting';

/** As many as a call makes by default. */
const CONNECTION_ATTEMPTS = 6;

/** An `onRetry`. Left alone, a live stream waits for ever for a server that is down, and so would the page. */
export function giveUpInOutage(error: SessionlogError, failuresInARow: number): void {
  if (failuresInARow >= CONNECTION_ATTEMPTS) throw error;
}

/** Closes `scope`, by which `items` waits, when they end or the stream is cancelled. */
export function readableFrom<Item>(items: AsyncIterator<Item>, scope: Scope): ReadableStream<Item> {
  return new ReadableStream({
    async pull(controller) {
      const next = await items.next().catch((error: unknown) => {
        scope.close();
        throw error;
      });
      if (!next.done) return controller.enqueue(next.value);
      scope.close();
      controller.close();
    },
    cancel: () => scope.close(),
  });
}
