import { randomInt } from 'node:crypto';
import type { AppendReceipt, AppendRequest } from '#contracts';
import {
  append,
  type Change,
  type Counters,
  cursorAt,
  isRefusal,
  type NewEvent,
  open,
  Refused,
  sessionIdOf,
  type SessionKey,
} from '#domain';
import { outline, sameEvents } from '#json';
import type { Commit, Context, Head, Plan, Receipt } from '#log';

export interface Waiting {
  readonly request: AppendRequest;
  readonly keyHash: string | null;
}

/** What an idempotency key stored before. */
export interface EarlierAppend {
  readonly position: number;
  readonly commit: Commit;
  readonly receipt: Receipt;
}

/** `position` is that of an earlier commit. Without it, the events are in the one that is being planned. */
export type AppendOutcome =
  { readonly receipt: AppendReceipt; readonly position?: number } | { readonly error: unknown };

const MOST_NONCE = 2 ** 48 - 1;

/**
 * Decides a group's appends in order, each as if those before it were stored, and joins the accepted ones into one
 * commit. It stops early at one that cannot share that commit, so there may be fewer outcomes than appends.
 */
export async function planCommit(
  key: SessionKey,
  head: Head,
  context: Context,
  group: readonly Waiting[],
  findEarlier: (waiting: Waiting) => Promise<EarlierAppend[]>,
): Promise<Plan<{ outcomes: AppendOutcome[]; receipts: Receipt[] }>> {
  const nonce = randomInt(1, MOST_NONCE);
  const outcomes: AppendOutcome[] = [];
  const receipts: Receipt[] = [];
  const events: NewEvent[] = [];
  let change: Change | null = null;
  let awaited = false;

  for (const waiting of group) {
    const { request, keyHash } = waiting;
    if (keyHash !== null && receipts.some((receipt) => receipt.keyHash === keyHash)) break;
    if (keyHash !== null && head.session) {
      const { incarnation } = head.session.attributes;
      const outcome = await findEarlier(waiting).then(
        (found) => (found.length > 0 ? replay(key, incarnation, found, request) : null),
        (error: unknown) => ({ error }),
      );
      if (outcome) {
        outcomes.push(outcome);
        continue;
      }
    }

    const { lease, expected_seq: expectedSeq, expected_generation: expectedGeneration } = request;
    const command = { events: request.events, outline, lease, expectedSeq, expectedGeneration };
    const opened: ReturnType<typeof open> = change ?? open(head.session, context, request.create);
    const decision: typeof opened = isRefusal(opened) ? opened : append(opened, command, context.resetPolicy, nonce);
    if (isRefusal(decision)) {
      outcomes.push({ error: new Refused(decision) });
      continue;
    }
    const { attributes, counters } = decision.session;
    // A commit's events all belong to one generation.
    if (change && counters.generation !== change.session.counters.generation) break;

    const count = request.events.length;
    if (keyHash !== null) receipts.push({ keyHash, firstIndex: events.length, count });
    outcomes.push({
      receipt: receiptOf(key, attributes.incarnation, counters, counters.lastSeq - count + 1, count, false),
    });
    events.push(...request.events);
    awaited ||= request.durability === 'projected';
    change = decision;
  }
  return { newCommit: change && { change, events, receipts, awaited }, result: { outcomes, receipts } };
}

/** The events are compared only when a key comes again, which is rare, so no append pays for a fingerprint. */
function replay(
  key: SessionKey,
  incarnation: string,
  found: readonly EarlierAppend[],
  { events }: AppendRequest,
): AppendOutcome {
  for (const { position, commit, receipt } of found) {
    const { firstIndex, count } = receipt;
    if (!sameEvents(commit.events().slice(firstIndex, firstIndex + count), events)) continue;
    return {
      position,
      receipt: receiptOf(key, incarnation, commit.counters, commit.firstSeq + firstIndex, count, true),
    };
  }
  return { error: new Refused({ code: 'IDEMPOTENCY_KEY_REUSED', detail: 'This key has stored other events.' }) };
}

function receiptOf(
  { sessionHash }: SessionKey,
  incarnation: string,
  { generation, nonce }: Counters,
  firstSeq: number,
  count: number,
  replayed: boolean,
): AppendReceipt {
  const lastSeq = firstSeq + count - 1;
  return {
    session_id: sessionIdOf(incarnation, generation),
    generation,
    first_seq: firstSeq,
    last_seq: lastSeq,
    cursor: cursorAt(sessionHash, incarnation, { seq: lastSeq, nonce }),
    replayed,
  };
}
