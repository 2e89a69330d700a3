import type { EventStore } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import type { JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js';
import { isRecord } from '../../json-text';
import { goneThrough } from '../../position';
import { HistoryError } from '../shared/history-error';
import { requireName, type AdapterOptions } from '../shared/options';
import { Reading } from '../shared/reading';
import { Serial } from '../shared/serial';
import { assertWhole } from '../shared/wholeness';
import { append, batchesOf, erase, type RawNewEvent } from '../shared/writing';

export interface SessionlogEventStoreOptions extends AdapterOptions {
  /** The MCP session's id, or a function that gives it once the transport has made one. */
  sessionId: string | (() => string | undefined);
}

const MESSAGE = 'mcp.message';
/** The transport sends such a message without an id. */
const NO_EVENT_ID = '';

type Waiting = RawNewEvent & { resolve: (eventId: string) => void; reject: (error: unknown) => void };

/**
 * An `EventStore` for one MCP session, stored as `mcp/<sessionId>`. Make one for each transport: stream ids such as
 * `_GET_stream` are the same in every session. An event id is `<session_id>:<seq>`, so no clock decides the order.
 */
export class SessionlogEventStore implements EventStore {
  private readonly calls = new Serial();
  /** Messages that will share the next append. */
  private gathering: Waiting[] | undefined;
  private isDeleted = false;

  constructor(private readonly options: SessionlogEventStoreOptions) {}

  get ref(): string {
    const { prefix = 'mcp/', sessionId } = this.options;
    return prefix + requireName('sessionId', typeof sessionId === 'function' ? sessionId() : sessionId);
  }

  storeEvent(streamId: string, message: JSONRPCMessage): Promise<string> {
    // A tool can still be sending while its session closes. Storing that would create the session again, for good.
    if (this.isDeleted) return Promise.resolve(NO_EVENT_ID);
    return new Promise((resolve, reject) => {
      const event = { type: MESSAGE, id: streamId, raw: JSON.stringify(message), resolve, reject };
      if (this.gathering) return void this.gathering.push(event);
      const waiting = [event];
      void this.inOrder(() => this.store(waiting));
      this.gathering = waiting;
    });
  }

  async getStreamIdForEventId(eventId: string): Promise<string | undefined> {
    return (await this.find(new Reading(this.options, this.ref), eventId))?.streamId;
  }

  /** New messages wait for the replay. The transport has no stream for them until then, and would drop them. */
  replayEventsAfter(
    lastEventId: string,
    { send }: { send: (eventId: string, message: JSONRPCMessage) => Promise<void> },
  ): Promise<string> {
    return this.inOrder(async () => {
      const reading = new Reading(this.options, this.ref);
      const last = await this.find(reading, lastEventId);
      if (!last) return '';
      for await (const page of reading.pages({ after: last.cursor, type: MESSAGE, id: last.streamId })) {
        for (const { seq, data } of page.events) {
          // The transport primes a stream with `{}`, which a client cannot parse as a message. Nor a redacted one.
          if (isRecord(data) && 'jsonrpc' in data) await send(`${page.session_id}:${seq}`, data as JSONRPCMessage);
        }
      }
      return last.streamId;
    });
  }

  /** Erases the session's messages, and stores no more. Call it from the transport's `onsessionclosed`. */
  delete(): Promise<void> {
    this.isDeleted = true;
    return this.inOrder(() => erase(this.options, this.ref));
  }

  private async store(waiting: Waiting[]): Promise<void> {
    if (this.gathering === waiting) this.gathering = undefined;
    for (const batch of batchesOf(waiting)) {
      try {
        const events = batch.map(({ type, id, raw }) => ({ type, id, raw }));
        const { session_id: sessionId, first_seq: firstSeq } = await append(this.options, this.ref, events);
        batch.forEach(({ resolve }, index) => resolve(`${sessionId}:${firstSeq + index}`));
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
  }

  /** A replay needs only what follows this event. While the event is retained, so is all of that. */
  private async find(reading: Reading, eventId: string): Promise<{ streamId: string; cursor: string } | undefined> {
    const [, sessionId, digits] = /^(.+):([1-9]\d{0,14})$/.exec(eventId) ?? [];
    if (sessionId === undefined) return undefined;
    const seq = Number(digits);
    const end = await reading.page({ order: 'desc', limit: 1, largeData: false });
    if (end.session_id !== sessionId || seq <= goneThrough(end)) return void assertWhole(end);
    if (seq > (end.events[0]?.seq ?? 0)) throw new HistoryError(this.ref, 'partial', `event ${seq} is not in it`);
    const [event] = (await reading.page({ from_seq: seq, limit: 1, largeData: false })).events;
    return event?.seq === seq && event.id ? { streamId: event.id, cursor: event.cursor } : undefined;
  }

  private inOrder<Result>(task: () => Promise<Result>): Promise<Result> {
    this.gathering = undefined;
    return this.calls.run('', task);
  }
}
