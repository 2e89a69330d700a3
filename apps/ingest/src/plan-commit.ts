import type { AppendReceipt, AppendRequest } from '#contracts';
import {
  append,
  beingForked,
  type Change,
  type Counters,
  currentLease,
  cursorAt,
  type Decision,
  isRefusal,
  isStopping,
  type NewEvent,
  open,
  Refused,
  type Session,
  sessionIdOf,
  type SessionKey,
  visible,
} from '#domain';
import { outline, sameEvents } from '#json';
import { type Commit, type Context, type Head, newNonce, type Plan, type Receipt } from '#log';
import { namesBlobs } from './named-blobs';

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

/** What an append may need to know beyond its session's head. */
interface Lookups {
  earlier(waiting: Waiting): Promise<EarlierAppend[]>;
  /** For events that name blobs. */
  admit(waiting: Waiting): Promise<readonly NewEvent[]>;
  parent(waiting: Waiting): Promise<Session | null>;
}

/**
 * Decides a group's appends in order, each as if those before it were stored, and joins the accepted ones into one
 * commit. It stops early at one that cannot share that commit, so there may be fewer outcomes than appends.
 */
export async function planCommit(
  key: SessionKey,
  head: Head,
  context: Context,
  group: readonly Waiting[],
  find: Lookups,
): Promise<Plan<{ outcomes: AppendOutcome[]; receipts: Receipt[] }>> {
  if (head.session && !visible(head.session)) {
    const outcomes = group.map(() => ({ error: new Refused(beingForked) }));
    return { newCommit: null, result: { outcomes, receipts: [] } };
  }

  const nonce = newNonce();
  const outcomes: AppendOutcome[] = [];
  const receipts: Receipt[] = [];
  const events: NewEvent[] = [];
  let change: Change | null = null;
  let awaited = false;

  for (const waiting of group) {
    const { request, keyHash } = waiting;
    if (keyHash !== null && receipts.some((receipt) => receipt.keyHash === keyHash)) break;
    if (keyHash !== null && head.session) {
      const { session } = head;
      const outcome = await find.earlier(waiting).then(
        (found) => (found.length > 0 ? replay(key, session, found, request) : null),
        (error: unknown) => ({ error }),
      );
      if (outcome) {
        outcomes.push(outcome);
        continue;
      }
    }

    const { lease, expected_seq: expectedSeq, expected_generation: expectedGeneration } = request;
    const origin: Context =
      !change && request.create?.parent ? { ...context, parent: await find.parent(waiting) } : context;
    const opened: Decision = change ?? open(head.session, origin, request.create);
    const decide = (events: readonly NewEvent[]): Decision => {
      const command = { events, outline, lease, expectedSeq, expectedGeneration };
      return isRefusal(opened) ? opened : append(opened, command, context.resetPolicy, nonce);
    };
    let decision = decide(request.events.some(namesBlobs) ? atBest(request.events) : request.events);
    if (!isRefusal(decision) && request.events.some(namesBlobs)) {
      const admitted = await find.admit(waiting).catch((error: unknown) => ({ error }));
      if ('error' in admitted) {
        outcomes.push(admitted);
        continue;
      }
      decision = decide(admitted);
    }
    if (isRefusal(decision)) {
      outcomes.push({ error: new Refused(decision) });
      continue;
    }
    const { counters } = decision.session;
    // A commit's events all belong to one generation.
    if (change && counters.generation !== change.session.counters.generation) break;
    // And all come after the end of a lease that it records, which is how the feed knows a run's last event.
    if (change?.session.attributes.lease && !decision.session.attributes.lease) break;

    const count = request.events.length;
    if (keyHash !== null) receipts.push({ keyHash, firstIndex: events.length, count });
    const receipt = receiptOf(key, decision.session, counters, counters.lastSeq - count + 1, count, false);
    outcomes.push({ receipt: withStop(receipt, decision.session, request) });
    events.push(...request.events);
    awaited ||= request.durability === 'projected';
    change = decision;
  }
  return { newCommit: change && { change, events, receipts, awaited }, result: { outcomes, receipts } };
}

/** Large data is read, and blobs are claimed, only for an append that nothing else refuses. */
const atBest = (events: readonly NewEvent[]) =>
  events.map((event) => (event.data_blob ? { ...event, runnerEntry: true } : event));

/** The events are compared only when a key comes again, which is rare, so no append pays for a fingerprint. */
function replay(
  key: SessionKey,
  session: Session,
  found: readonly EarlierAppend[],
  request: AppendRequest,
): AppendOutcome {
  for (const { position, commit, receipt } of found) {
    const { firstIndex, count } = receipt;
    if (!sameEvents(commit.events().slice(firstIndex, firstIndex + count), request.events)) continue;
    const again = receiptOf(key, session, commit.counters, commit.firstSeq + firstIndex, count, true);
    return { position, receipt: withStop(again, session, request) };
  }
  return { error: new Refused({ code: 'IDEMPOTENCY_KEY_REUSED', detail: 'This key has stored other events.' }) };
}

function receiptOf(
  { sessionHash }: SessionKey,
  { attributes: { incarnation } }: Session,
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

/** Only the holder is told. */
function withStop(receipt: AppendReceipt, session: Session, { lease }: AppendRequest): AppendReceipt {
  const stopping = lease !== undefined && isStopping(session) && !isRefusal(currentLease(session, lease));
  return stopping ? { ...receipt, stop_requested: true } : receipt;
}
