import type {
  AgentInputItem,
  SessionHistoryTransactionArgs,
  SessionHistoryTransactionAwareSession,
} from '@openai/agents-core';
import { isSessionlogError } from '../../errors';
import { limits } from '../../limits';
import { canonicalJson, decodeRecord, digest, encodeRecord } from '../shared/encoding';
import { unchangedSince, wholeMirror, type Mirror, type MirroredEvent } from '../shared/mirror';
import { requireName, type AdapterOptions } from '../shared/options';
import { Reading } from '../shared/reading';
import { retryOnRedaction } from '../shared/redaction';
import { Serial } from '../shared/serial';
import { append, appendAll, retryOnConflict, type Expectation, type RawNewEvent } from '../shared/writing';
import { eventOf, itemOf, liveItemFilter, tombstoneOf } from './items';
import { usableItems } from './redacted-items';

export interface SessionlogSessionOptions extends AdapterOptions {
  /** Default: a random UUID. */
  sessionId?: string;
}

/** The end of the history. */
interface Tail {
  readonly items: readonly MirroredEvent[];
  /** What must be removed to remove `items`: their events, and those that are left out between and after them. */
  readonly events: readonly MirroredEvent[];
}

const TRANSACTION = 'openai.transaction';

/** A `Session` for the OpenAI Agents SDK, stored as `openai/<sessionId>`. It is cheap to make one for each request. */
export class SessionlogSession implements SessionHistoryTransactionAwareSession {
  readonly ref: string;
  private readonly sessionId: string;
  private readonly writes = new Serial();

  constructor(private readonly options: SessionlogSessionOptions) {
    this.sessionId = requireName('sessionId', options.sessionId ?? crypto.randomUUID());
    this.ref = (options.prefix ?? 'openai/') + this.sessionId;
  }

  getSessionId(): Promise<string> {
    return Promise.resolve(this.sessionId);
  }

  async getItems(limit?: number): Promise<AgentInputItem[]> {
    if (limit === undefined) return tailOf(await wholeMirror(this.options, this.ref), Infinity).items.map(itemOf);
    return limit >= 1 ? (await this.lastItems(Math.floor(limit))).items.map(itemOf) : [];
  }

  async addItems(items: AgentInputItem[]): Promise<void> {
    const events = items.map(eventOf);
    // In one append wherever that can be, so that a failure never parts a tool call from its large result.
    const store = events.length > 0 && events.length <= limits.eventsPerRequest ? append : appendAll;
    await this.inOrder<unknown>(() => store(this.options, this.ref, events));
  }

  /** Appends a tombstone. The item stays in the log, and two callers never get the same one. */
  popItem(): Promise<AgentInputItem | undefined> {
    return this.inOrder(async () => {
      const { items, events, unchanged } = await this.lastItems(1);
      await appendAll(this.options, this.ref, events.map(tombstoneOf), unchanged);
      return items.map(itemOf)[0];
    });
  }

  /** Starts a new generation. The earlier items are archived, not erased. */
  clearSession(): Promise<void> {
    return this.inOrder(async () => {
      try {
        await this.options.client.reset(this.ref, { principal: this.options.principal });
      } catch (error) {
        if (!isSessionlogError(error, 'NOT_FOUND')) throw error;
      }
    });
  }

  /** The runner keeps the tool calls of a turn whose output a guardrail blocked only if the session has this. */
  async applyHistoryTransaction({ operationId, transaction }: SessionHistoryTransactionArgs): Promise<void> {
    const isAppend = transaction.type === 'append_items';
    const expected = (isAppend ? [] : transaction.expectedSuffix).map(eventOf).map(comparable);
    const added = (isAppend ? transaction.items : transaction.replacement).map(eventOf);
    await this.inOrder(async () => {
      const id = await digest(requireName('operationId', operationId));
      const fingerprint = await digest([transaction.type, expected, added.map(comparable)]);
      const mirror = await wholeMirror(this.options, this.ref);
      const applied = mirror.events.find((event) => event.type === TRANSACTION && event.id === id);
      if (applied?.redacted) return;
      if (applied) {
        if (decodeRecord<{ fingerprint: string }>(this.ref, applied).fingerprint === fingerprint) return;
        throw new Error(`Operation ${operationId} was already applied to ${this.ref} with a different transaction`);
      }
      const suffix = tailOf(mirror, expected.length);
      if (suffix.items.map(comparable).join() !== expected.join()) {
        throw new Error(`${this.ref} does not end with the items that operation ${operationId} replaces`);
      }
      const record: RawNewEvent = { type: TRANSACTION, id, system: true, raw: encodeRecord({ fingerprint }) };
      const events = [...suffix.events.map(tombstoneOf), ...added, record];
      await append(this.options, this.ref, events, await unchangedSince(this.options, mirror));
    });
  }

  private async lastItems(count: number): Promise<Tail & { unchanged: Expectation }> {
    const tail = await retryOnRedaction(() => this.readBackwards(count));
    if (tail) return tail;
    const mirror = await wholeMirror(this.options, this.ref);
    return { ...tailOf(mirror, count), unchanged: await unchangedSince(this.options, mirror) };
  }

  /** Reads no further than it must. Undefined after a redaction, when an item may depend on any before it. */
  private async readBackwards(count: number): Promise<(Tail & { unchanged: Expectation }) | undefined> {
    const reading = new Reading(this.options, this.ref);
    const isLive = liveItemFilter(this.ref);
    const items: MirroredEvent[] = [];
    let lastSeq: number | undefined;
    for await (const event of reading.events({ order: 'desc', limit: count })) {
      if (reading.redactions > 0 || event.redacted) return undefined;
      lastSeq ??= event.seq;
      if (isLive(event) && items.push(event) === count) break;
    }
    items.reverse();
    return { items, events: items, unchanged: { expected_seq: lastSeq, expected_generation: reading.generation } };
  }

  private inOrder<Result>(write: () => Promise<Result>): Promise<Result> {
    return this.writes.run(this.ref, () => retryOnConflict(write));
  }
}

function tailOf({ events, page }: Mirror, count: number): Tail {
  const live = [...events].reverse().filter(liveItemFilter(page.ref)).reverse();
  const items = count > 0 ? usableItems(live).slice(-count) : [];
  const from = items[0]?.seq ?? Infinity;
  return { items, events: live.filter(({ seq }) => seq >= from) };
}

function comparable({ raw }: { raw: string }): string {
  return canonicalJson(JSON.parse(raw));
}
