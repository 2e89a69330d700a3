import type {
  AgentInputItem,
  SessionHistoryTransactionArgs,
  SessionHistoryTransactionAwareSession,
} from '@openai/agents-core';
import { isSessionlogError } from '../../errors';
import { canonicalJson, decodeRecord, digest, encodeRecord } from '../shared/encoding';
import { unchangedSince, wholeMirror, type Mirror, type MirroredEvent } from '../shared/mirror';
import { requireName, type AdapterOptions } from '../shared/options';
import { Reading } from '../shared/reading';
import { Serial } from '../shared/serial';
import { append, appendAll, retryOnConflict, type Expectation, type RawNewEvent } from '../shared/writing';
import { eventOf, itemOf, liveItemFilter, tombstoneOf } from './items';

export interface SessionlogSessionOptions extends AdapterOptions {
  /** Default: a random UUID. */
  sessionId?: string;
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
    if (limit === undefined) return liveItems(await wholeMirror(this.options, this.ref)).map(itemOf);
    return limit >= 1 ? (await this.lastItems(Math.floor(limit))).items.map(itemOf) : [];
  }

  async addItems(items: AgentInputItem[]): Promise<void> {
    const events = items.map(eventOf);
    await this.inOrder(() => appendAll(this.options, this.ref, events));
  }

  /** Appends a tombstone. The item stays in the log, and two callers never get the same one. */
  popItem(): Promise<AgentInputItem | undefined> {
    return this.inOrder(async () => {
      const { items, unchanged } = await this.lastItems(1);
      await appendAll(this.options, this.ref, items.map(tombstoneOf), unchanged);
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
      if (applied) {
        if (decodeRecord<{ fingerprint: string }>(this.ref, applied).fingerprint === fingerprint) return;
        throw new Error(`Operation ${operationId} was already applied to ${this.ref} with a different transaction`);
      }
      const suffix = expected.length > 0 ? liveItems(mirror).slice(-expected.length) : [];
      if (suffix.map(comparable).join() !== expected.join()) {
        throw new Error(`${this.ref} does not end with the items that operation ${operationId} replaces`);
      }
      const record: RawNewEvent = { type: TRANSACTION, id, system: true, raw: encodeRecord({ fingerprint }) };
      const events = [...suffix.map(tombstoneOf), ...added, record];
      await append(this.options, this.ref, events, await unchangedSince(this.options, mirror));
    });
  }

  /** Reads backwards, and no further than it must. */
  private async lastItems(count: number): Promise<{ items: MirroredEvent[]; unchanged: Expectation }> {
    const reading = new Reading(this.options, this.ref);
    const isLive = liveItemFilter(this.ref);
    const items: MirroredEvent[] = [];
    let lastSeq: number | undefined;
    for await (const event of reading.events({ order: 'desc', limit: count })) {
      lastSeq ??= event.seq;
      if (isLive(event) && items.push(event) === count) break;
    }
    return { items: items.reverse(), unchanged: { expected_seq: lastSeq, expected_generation: reading.generation } };
  }

  private inOrder<Result>(write: () => Promise<Result>): Promise<Result> {
    return this.writes.run(this.ref, () => retryOnConflict(write));
  }
}

function liveItems({ events, page }: Mirror): MirroredEvent[] {
  return [...events].reverse().filter(liveItemFilter(page.ref)).reverse();
}

function comparable({ raw }: { raw: string }): string {
  return canonicalJson(JSON.parse(raw));
}
