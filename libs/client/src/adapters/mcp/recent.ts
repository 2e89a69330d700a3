import { LRUCache } from 'lru-cache';
import type { RawNewEvent } from '../shared/writing';

/** A message that the transport has been given an id for. */
export interface Sent {
  /** Counts from 0, in the order of sending. */
  readonly place: number;
  readonly eventId: string;
  readonly streamId: string;
  /** Only if the log does not have it. What the log has is read from there, so that a redaction applies. */
  readonly unstored?: RawNewEvent;
}

const MAX_MESSAGES = 2_000;
const MAX_CHARS = 16 * 1024 * 1024;

/** The latest messages, by which a stream can be replayed across an outage. The oldest go first. */
export class Recent {
  private readonly sent = new LRUCache<string, Sent>({
    maxSize: MAX_CHARS,
    // One that is larger than all the room takes most of it.
    sizeCalculation: ({ unstored }) =>
      Math.min((unstored?.raw.length ?? 0) + MAX_CHARS / MAX_MESSAGES, MAX_CHARS * 0.9) | 0,
  });
  /** The next message's `place`. */
  end = 0;

  add(message: Omit<Sent, 'place'>): void {
    this.sent.set(message.eventId, { ...message, place: this.end++ });
  }

  find(eventId: string): Sent | undefined {
    return this.sent.peek(eventId);
  }

  /** A stream's messages from that place on. */
  from(place: number, streamId: string): Sent[] {
    return [...this.sent.values()].filter((it) => it.place >= place && it.streamId === streamId).reverse();
  }

  clear(): void {
    this.sent.clear();
  }
}
