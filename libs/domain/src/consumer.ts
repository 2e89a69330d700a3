import { limits } from './limits';
import type { Refusal } from './refusal';

/** Why a consumer gets no further, as its worker reports it. */
export interface Stuck {
  readonly changeId: string | null;
  readonly error: string;
  readonly attempts: number;
  readonly sinceMs: number;
}

/** A named place in a tenant's feed, and the worker whose turn it is to move it. */
export interface Consumer {
  readonly name: string;
  /** Null at the start of the feed. */
  readonly cursor: string | null;
  readonly worker: string;
  /** Names one turn of one worker. It is random, so that none from before the consumer was deleted fits a later one. */
  readonly claim: string;
  readonly ttlMs: number;
  readonly expiresAtMs: number;
  readonly seenAtMs: number;
  readonly stuck: Stuck | null;
}

export interface ClaimConsumer extends Pick<Consumer, 'name' | 'worker' | 'claim' | 'ttlMs'> {
  readonly nowMs: number;
  /** Where a consumer begins that is new. */
  readonly start: string | null;
}

export interface CommitConsumer extends Pick<Consumer, 'name' | 'claim'> {
  readonly nowMs: number;
  /** Absent leaves it where it is. */
  readonly cursor?: string | null;
  readonly stuck: Omit<Stuck, 'sinceMs'> | null;
  readonly release: boolean;
}

/** A tenant's consumers after a command. They are the same array if nothing has changed. */
type Outcome = readonly Consumer[] | Refusal;

const replacing = (all: readonly Consumer[], consumer: Consumer) =>
  all.map((each) => (each.name === consumer.name ? consumer : each));

/** Changes nothing while another worker has its turn. A worker that asks again gets a new one. */
export function claimConsumer(all: readonly Consumer[], { nowMs, start, ...claimant }: ClaimConsumer): Outcome {
  const turn = { ...claimant, expiresAtMs: nowMs + claimant.ttlMs, seenAtMs: nowMs };
  const consumer = all.find(({ name }) => name === claimant.name);
  if (consumer) {
    const taken = consumer.expiresAtMs > nowMs && consumer.worker !== claimant.worker;
    return taken ? all : replacing(all, { ...consumer, ...turn });
  }
  if (all.length < limits.consumers) return [...all, { ...turn, cursor: start, stuck: null }];
  return {
    code: 'QUOTA_EXCEEDED',
    detail: `A tenant may have ${limits.consumers} consumers. An admin can delete one.`,
  };
}

/** A worker that is late may go on, as long as no other has taken over. */
export function commitConsumer(all: readonly Consumer[], command: CommitConsumer): Outcome {
  const consumer = all.find(({ name, claim }) => name === command.name && claim === command.claim);
  if (!consumer)
    return { code: 'LEASE_EXPIRED', detail: 'Another worker has taken over, or the consumer was deleted.' };

  const { nowMs, cursor = consumer.cursor, stuck, release } = command;
  const sinceMs = consumer.stuck && consumer.stuck.changeId === stuck?.changeId ? consumer.stuck.sinceMs : nowMs;
  return replacing(all, {
    ...consumer,
    cursor,
    stuck: stuck && { ...stuck, sinceMs },
    seenAtMs: nowMs,
    expiresAtMs: release ? 0 : nowMs + consumer.ttlMs,
  });
}
