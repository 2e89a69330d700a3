import { randomInt } from 'node:crypto';
import { type AppendRequest, outline, quoteKey, sameEvents } from '#contracts';
import {
  append,
  type Change,
  cursorAt,
  isRefusal,
  type NewEvent,
  open,
  type Progress,
  Refused,
  type SessionKey,
  sessionIdOf,
} from '#domain';
import { type Commit, type Context, hashIdempotencyKey, type Head, type Plan, type Receipt } from '#log';

export interface Waiting {
  readonly request: AppendRequest;
  readonly keyHash: string | null;
}

export interface AppendReceipt {
  readonly session_id: string;
  readonly generation: number;
  readonly first_seq: number;
  readonly last_seq: number;
  readonly cursor: string;
  readonly replayed: boolean;
}

/** What an idempotency key stored before. */
export interface EarlierAppend {
  readonly position: number;
  readonly commit: Commit;
  readonly receipt: Receipt;
}

/** `position` is that of an earlier commit. Without it, the events are in the one that is being planned. */
type Outcome = { readonly receipt: AppendReceipt; readonly position?: number } | { readonly error: unknown };

const MOST_MARK = 2 ** 48 - 1;

/**
 * Decides a queue's appends in order, each as if those before it were stored, and joins the accepted ones into one
 * commit. It stops early at one that cannot share that commit, so there may be fewer outcomes than appends.
 */
export async function planCommit(
  key: SessionKey,
  head: Head,
  context: Context,
  group: readonly Waiting[],
  findEarlier: (keyHashes: readonly string[]) => Promise<EarlierAppend[]>,
): Promise<Plan<{ outcomes: Outcome[]; receipts: Receipt[] }>> {
  const mark = randomInt(1, MOST_MARK);
  const outcomes: Outcome[] = [];
  const receipts: Receipt[] = [];
  const events: NewEvent[] = [];
  let change: Change | null = null;
  let awaited = false;

  for (const { request, keyHash } of group) {
    if (keyHash !== null && receipts.some((receipt) => receipt.keyHash === keyHash)) break;
    if (keyHash !== null && head.session) {
      const { life } = head.session.profile;
      const quotedHash = hashIdempotencyKey(quoteKey(request.idempotency_key ?? ''));
      const outcome = await findEarlier([keyHash, quotedHash]).then(
        (found) => (found.length > 0 ? replay(key, life, found, request) : null),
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
    const decision: typeof opened = isRefusal(opened) ? opened : append(opened, command, context.resetPolicy, mark);
    if (isRefusal(decision)) {
      outcomes.push({ error: new Refused(decision) });
      continue;
    }
    const { profile, progress } = decision.session;
    // A commit's events all belong to one generation.
    if (change && progress.generation !== change.session.progress.generation) break;

    const count = request.events.length;
    if (keyHash !== null) receipts.push({ keyHash, firstIndex: events.length, count });
    outcomes.push({ receipt: receiptOf(key, profile.life, progress, progress.lastSeq - count + 1, count, false) });
    events.push(...request.events);
    awaited ||= request.durability === 'projected';
    change = decision;
  }
  return { draft: change && { change, events, receipts, awaited }, result: { outcomes, receipts } };
}

/** The events are compared only when a key comes again, which is rare, so no append pays for a fingerprint. */
function replay(key: SessionKey, life: string, found: readonly EarlierAppend[], { events }: AppendRequest): Outcome {
  for (const { position, commit, receipt } of found) {
    const { firstIndex, count } = receipt;
    if (!sameEvents(commit.events().slice(firstIndex, firstIndex + count), events)) continue;
    return { position, receipt: receiptOf(key, life, commit.progress, commit.firstSeq + firstIndex, count, true) };
  }
  return { error: new Refused({ code: 'IDEMPOTENCY_KEY_REUSED', detail: 'This key has stored other events.' }) };
}

function receiptOf(
  { sessionHash }: SessionKey,
  life: string,
  { generation, mark }: Progress,
  firstSeq: number,
  count: number,
  replayed: boolean,
): AppendReceipt {
  const lastSeq = firstSeq + count - 1;
  return {
    session_id: sessionIdOf(life, generation),
    generation,
    first_seq: firstSeq,
    last_seq: lastSeq,
    cursor: cursorAt(sessionHash, life, { seq: lastSeq, mark }),
    replayed,
  };
}
