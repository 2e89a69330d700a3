import type { Msg, NatsConnection, Subscription as NatsSubscription } from 'nats';

export interface Subscription {
  unsubscribe(): void;
}

export interface Membership extends Subscription {
  /** Ends it once the messages that are on their way have come. */
  drain(): Promise<unknown>;
}

interface Entry {
  readonly queue: string | undefined;
  readonly open: (connection: NatsConnection) => NatsSubscription;
  current: NatsSubscription;
  /** On the connection that is being left. */
  earlier?: NatsSubscription;
}

/** A process's subscriptions, which go with it from one connection to the next. */
export class Subscriptions {
  private readonly entries = new Set<Entry>();

  add(connection: NatsConnection, subject: string, queue: string | undefined, onMessage: (message: Msg) => void) {
    const open = (on: NatsConnection) =>
      on.subscribe(subject, { queue, callback: (error, message) => error ?? onMessage(message) });
    const entry: Entry = { queue, open, current: open(connection) };
    this.entries.add(entry);
    const end = () => (this.entries.delete(entry) ? [entry.current, entry.earlier ?? []].flat() : []);
    return {
      unsubscribe: () => end().forEach((each) => each.unsubscribe()),
      drain: () => Promise.allSettled(end().map((each) => each.drain())),
    } satisfies Membership;
  }

  /** A queue gives a message to one of its members, so only its subscription can be on both connections for a while. */
  moveTo(connection: NatsConnection): void {
    for (const entry of this.entries) {
      if (entry.queue) entry.earlier = entry.current;
      else entry.current.unsubscribe();
      entry.current = entry.open(connection);
    }
  }

  async leaveEarlier(): Promise<void> {
    const earlier = [...this.entries].flatMap((entry) => entry.earlier ?? []);
    await Promise.allSettled(earlier.map((each) => each.drain()));
  }
}
