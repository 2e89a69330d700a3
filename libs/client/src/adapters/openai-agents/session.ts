import type {
  AgentInputItem,
  SessionHistoryTransactionArgs,
  SessionHistoryTransactionAwareSession,
} from '@openai/agents-core';
import { canonicalJson, decodeRecord, digest, encodeRecord } from '../shared/encoding';
import { retainedMirror, unchangedSince, type Mirror, type MirroredEvent } from '../shared/mirror';
import { requireName, type AdapterOptions } from '../shared/options';
import { PART } from '../shared/parts';
import { Reading } from '../shared/reading';
import { reset } from '../shared/removal';
import { Serial } from '../shared/serial';
import { assertWhole } from '../shared/wholeness';
import { appendWhole, retryOnConflict, type Expectation, type RawNewEvent } from '../shared/writing';
import { eventOf, itemOf, liveItemFilter, removesAll, tombstoneOf, tombstoneOfAll } from './items';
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
    if (limit === undefined) return tailOf(await this.history(), Infinity).items.map(itemOf);
    return limit >= 1 ? (await this.lastItems(Math.floor(limit))).items.map(itemOf) : [];
  }

  async addItems(items: AgentInputItem[]): Promise<void> {
    const events = items.map(eventOf);
    await this.inOrder(() => appendWhole(this.options, this.ref, events));
  }

  /** One write. Without this method the runner would clear the session, and could then fail to add the items. */
  async replaceHistoryWithCompaction(items: AgentInputItem[]): Promise<void> {
    const events = [tombstoneOfAll, ...items.map(eventOf)];
    await this.inOrder(() => appendWhole(this.options, this.ref, events));
  }

  /** Appends a tombstone. The item stays in the log, and two callers never get the same one. */
  popItem(): Promise<AgentInputItem | undefined> {
    return this.inOrder(async () => {
      const { items, events, unchanged } = await this.lastItems(1);
      await appendWhole(this.options, this.ref, events.map(tombstoneOf), unchanged);
      return items.map(itemOf)[0];
    });
  }

  /** Starts a new generation. The earlier items are archived, not erased. */
  clearSession(): Promise<void> {
    return this.inOrder(() => reset(this.options, this.ref));
  }

  /** The runner keeps the tool calls of a turn whose output a guardrail blocked only if the session has this. */
  async applyHistoryTransaction({ operationId, transaction }: SessionHistoryTransactionArgs): Promise<void> {
    const isAppend = transaction.type === 'append_items';
    const expected = (isAppend ? [] : transaction.expectedSuffix).map(eventOf).map(comparable);
    const added = (isAppend ? transaction.items : transaction.replacement).map(eventOf);
    await this.inOrder(async () => {
      const id = digest(requireName('operationId', operationId));
      const fingerprint = digest([transaction.type, expected, added.map(comparable)]);
      const mirror = await this.history();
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
      await appendWhole(this.options, this.ref, events, await unchangedSince(this.options, mirror));
    });
  }

  /** What precedes a compaction is not needed, so retention may have taken it. */
  private async history(): Promise<Mirror> {
    const mirror = await retainedMirror(this.options, this.ref);
    if (mirror.page.availability !== 'partial' || !mirror.events.some(removesAll)) assertWhole(mirror.page);
    return mirror;
  }

  private async lastItems(count: number): Promise<Tail & { unchanged: Expectation }> {
    const tail = await this.readBackwards(count);
    if (tail) return tail;
    const mirror = await this.history();
    return { ...tailOf(mirror, count), unchanged: await unchangedSince(this.options, mirror) };
  }

  /**
   * Reads no further than it must. Undefined where only all of the history can tell: after a redaction, at a call that
   * was stored in parts, or if the start is gone.
   */
  private async readBackwards(count: number): Promise<(Tail & { unchanged: Expectation }) | undefined> {
    const reading = new Reading(this.options, this.ref);
    const isLive = liveItemFilter(this.ref);
    const items: MirroredEvent[] = [];
    let lastSeq: number | undefined;
    pages: for await (const page of reading.pages({ order: 'desc', limit: count })) {
      if (page.redactions > 0 || page.availability === 'partial') return undefined;
      assertWhole(page);
      for (const event of page.events) {
        if (event.redacted || event.type === PART) return undefined;
        lastSeq ??= event.seq;
        if (removesAll(event) || (isLive(event) && items.push(event) === count)) break pages;
      }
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
  const from = live.findIndex(({ seq }) => seq === items[0]?.seq);
  return { items, events: from === -1 ? [] : live.slice(from) };
}

function comparable({ raw }: { raw: string }): string {
  return canonicalJson(JSON.parse(raw));
}
