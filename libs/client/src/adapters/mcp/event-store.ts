import type { EventStore } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import type { JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js';
import { goneThrough } from '../../position';
import type { RawEvent } from '../../types/events';
import { HistoryError } from '../shared/history-error';
import { requireName } from '../shared/options';
import { Reading } from '../shared/reading';
import { erase } from '../shared/removal';
import { assertWhole } from '../shared/wholeness';
import { Outbox, type OutboxOptions } from './outbox';
import type { Sent } from './recent';
import { EVENT, eventIdOf, eventOf, messageOf, parseEventId } from './records';

export interface SessionlogEventStoreOptions extends OutboxOptions {
  /** The MCP session's id, or a function that gives it once the transport has made one. */
  sessionId: string | (() => string | undefined);
}

type Send = (eventId: string, message: JSONRPCMessage) => Promise<void>;

/** The transport sends such a message without an id. */
const NO_EVENT_ID = '';

/**
 * An `EventStore` for one MCP session, stored as `mcp/<sessionId>`. Make one for each transport: stream ids such as
 * `_GET_stream` are the same in every session. An event id holds the event's `seq`, so no clock decides the order.
 */
export class SessionlogEventStore implements EventStore {
  private readonly outbox: Outbox;
  private isDeleted = false;

  constructor(private readonly options: SessionlogEventStoreOptions) {
    this.outbox = new Outbox(options);
  }

  get ref(): string {
    const { prefix = 'mcp/', sessionId } = this.options;
    return prefix + requireName('sessionId', typeof sessionId === 'function' ? sessionId() : sessionId);
  }

  /** It does not fail for sessionlog's sake: `onError` is told, and the message is replayed from memory. */
  async storeEvent(streamId: string, message: JSONRPCMessage): Promise<string> {
    // A tool can still be sending while its session closes. Storing that would create the session again, for good.
    return this.isDeleted ? NO_EVENT_ID : this.outbox.add(this.ref, streamId, eventOf(streamId, message));
  }

  async getStreamIdForEventId(eventId: string): Promise<string | undefined> {
    const sent = this.outbox.recent.find(eventId) ?? (await this.find(new Reading(this.options, this.ref), eventId));
    return sent?.streamId;
  }

  /** New messages wait for the replay. The transport has no stream for them until then, and would drop them. */
  replayEventsAfter(lastEventId: string, { send }: { send: Send }): Promise<string> {
    const { recent } = this.outbox;
    return this.outbox.inOrder(async () => {
      const known = await this.needsMemory(lastEventId);
      let place = known ? known.place + 1 : recent.end;
      const streamId = known?.streamId ?? (await this.replayLog(lastEventId, send));
      // Those that grew tired of waiting for this replay come too.
      while (place < recent.end) {
        const rest = recent.from(place, streamId);
        place = recent.end;
        await this.replayRecent(rest, send);
      }
      return streamId;
    });
  }

  /** Erases the session's messages, and stores no more. Call it from the transport's `onsessionclosed`. */
  delete(): Promise<void> {
    this.isDeleted = true;
    return this.outbox.inOrder(() => {
      this.outbox.recent.clear();
      return erase(this.options, this.ref);
    });
  }

  /** The message, if memory must serve a replay from it: the log lacks what follows, or is down and not needed. */
  private async needsMemory(eventId: string): Promise<Sent | undefined> {
    const sent = this.outbox.recent.find(eventId);
    if (!sent) return undefined;
    const sinceThen = this.outbox.recent.from(sent.place, sent.streamId);
    if (sinceThen.some(({ unstored }) => unstored)) return sent;
    return sinceThen.length === 1 && !(await this.outbox.reachesLog(this.ref)) ? sent : undefined;
  }

  private async replayLog(lastEventId: string, send: Send): Promise<string> {
    const reading = new Reading(this.options, this.ref);
    const last = await this.find(reading, lastEventId);
    if (!last) return '';
    const gap = () => new HistoryError(this.ref, 'partial', `messages after ${lastEventId} could not be stored`);
    if (this.outbox.gaps.has(last.streamId)) throw gap();
    for await (const page of reading.pages({ after: last.cursor, type: Object.values(EVENT), id: last.streamId })) {
      for (const event of page.events) {
        if (event.type === EVENT.gap) throw gap();
        const message = messageOf(this.ref, event);
        if (message) await send(eventIdOf(page.session_id, event.seq), message);
      }
    }
    return last.streamId;
  }

  /** Goes by the ids that were given out. The log may also hold a message whose append failed only on the way back. */
  private async replayRecent(rest: readonly Sent[], send: Send): Promise<void> {
    const stored = new Map<string, RawEvent>();
    const first = rest.find(({ unstored }) => !unstored);
    if (first) {
      const query = { from_seq: parseEventId(first.eventId)?.seq, id: first.streamId };
      for await (const page of new Reading(this.options, this.ref).pages(query)) {
        for (const event of page.events) stored.set(eventIdOf(page.session_id, event.seq), event);
      }
    }
    for (const { eventId, unstored } of rest) {
      const event = unstored ? { ...unstored, seq: 0 } : stored.get(eventId);
      if (!event) throw new HistoryError(this.ref, 'partial', `event ${eventId} is gone`);
      const message = messageOf(this.ref, event);
      if (message) await send(eventId, message);
    }
  }

  /** A replay needs only what follows this event. While the event is retained, so is all of that. */
  private async find(reading: Reading, eventId: string): Promise<{ streamId: string; cursor: string } | undefined> {
    const { sessionId, seq } = parseEventId(eventId) ?? {};
    if (seq === undefined) return undefined;
    const end = await reading.page({ order: 'desc', limit: 1, largeData: false });
    if (end.session_id !== sessionId || seq <= goneThrough(end)) return void assertWhole(end);
    if (seq > (end.events[0]?.seq ?? 0)) throw new HistoryError(this.ref, 'partial', `event ${seq} is not in it`);
    const [event] = (await reading.page({ from_seq: seq, limit: 1, largeData: false })).events;
    return event?.seq === seq && event.id ? { streamId: event.id, cursor: event.cursor } : undefined;
  }
}
