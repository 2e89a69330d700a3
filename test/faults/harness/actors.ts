import { setTimeout as sleep } from 'node:timers/promises';
import { isSessionlogError, type SessionlogClient } from '#client';
import type { Random } from '../../simulation/random';
import { type Append, chunkOf, type Reading, type SessionRecord } from './record';

/** One client's view of one session. */
export interface Seat {
  /** For the report of a run that is stuck. */
  lastFailures: string[];
  name: string;
  client: SessionlogClient;
  ref: string;
  record: SessionRecord;
  random: Random;
  /** Aborts when writers are to finish what they have begun. */
  stopping: AbortSignal;
  /** Aborts when everybody is to give up. */
  over: AbortSignal;
  tally: { retries: number; replays: number; reconnects: number };
}

const LOST_LEASE = ['SESSION_TAKEN_OVER', 'LEASE_EXPIRED'];

/** Repeats a call until its outcome is known. */
export async function insist<T>(
  { tally, over, lastFailures }: Pick<Seat, 'tally' | 'over' | 'lastFailures'>,
  call: () => Promise<T>,
): Promise<T> {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!isSessionlogError(error) || !error.retryable) throw error;
      tally.retries += 1;
      lastFailures[tally.retries % 20] = error.message;
      await sleep(100, undefined, { signal: over });
    }
  }
}

async function append(seat: Seat, { role = 'tool', grant = undefined, expectedSeq = undefined }, allowed = []) {
  const { name, client, ref, record, random } = seat;
  const key = `${name}-${record.appends.length}`;
  const entry: Append = { writer: name, key, count: random.int(1, 3), sentAtMs: Date.now(), expectedSeq };
  record.appends.push(entry);
  const events = Array.from({ length: entry.count }, (_, part) => ({
    type: 'message',
    role,
    data: { owner: record.owner, key, part, epoch: grant?.epoch },
  }));
  const durability = random.chance(0.1) ? 'projected' : 'log';
  const options = { idempotency_key: key, lease: grant?.lease, expected_seq: expectedSeq, durability } as const;
  try {
    const answer = await insist(seat, () => client.append(ref, events, options));
    entry.firstSeq = answer.first_seq;
    if (answer.replayed) seat.tally.replays += 1;
    return { lastSeq: answer.last_seq };
  } catch (error) {
    if (!isSessionlogError(error) || !allowed.includes(error.code)) throw error;
    entry.refusal = error.code;
    return { refused: true, lastSeq: error.problem['last_seq'] };
  }
}

async function repeat({ stopping, random }: Seat, pauseMs: number, step: () => Promise<unknown>) {
  while (!stopping.aborted) {
    await step();
    await sleep(random.int(pauseMs / 2, pauseMs * 1.5), undefined, { signal: stopping }).catch(() => undefined);
  }
}

/** Appends, and now and then reads back what it has just been promised. */
export const writer = (seat: Seat) =>
  repeat(seat, 120, async () => {
    const { lastSeq } = await append(seat, {});
    // A read that fails proves nothing, and waiting for one would stop the appends while Postgres is down.
    if (seat.random.chance(0.1))
      await read({ ...seat, over: AbortSignal.abort() }, lastSeq, lastSeq).catch(unlessGivenUp);
  });

function unlessGivenUp(error) {
  if (error.name !== 'AbortError') throw error;
}

export function conditionalWriter(seat: Seat) {
  let expectedSeq = 0;
  return repeat(seat, 120, async () => {
    expectedSeq = (await append(seat, { expectedSeq }, ['SEQ_CONFLICT'])).lastSeq;
  });
}

/** Takes the lease by force, and writes until it is refused. Only the server can stop it. */
export const runner = (seat: Seat) =>
  repeat(seat, 600, async () => {
    const request = { holder: seat.name, ttl_seconds: 2, force: true };
    const grant = await insist(seat, () => seat.client.acquireLease(seat.ref, request));
    seat.record.grants.push({ epoch: grant.epoch, lastSeq: grant.last_seq });
    let nextIndex = 0;
    while (!seat.stopping.aborted && !(await append(seat, { role: 'assistant', grant }, LOST_LEASE)).refused) {
      nextIndex = await writeChunks(seat, grant, nextIndex);
      await (seat.random.chance(0.2) ? renewOften(seat, grant.lease) : sleep(40));
    }
  });

/** Gives the index to send from next. Whether the lease still holds, the next append will say. */
async function writeChunks({ client, ref, record }: Seat, { lease, epoch }, first_index: number): Promise<number> {
  const chunks = [0, 1, 2].map((offset) => chunkOf(record.owner, epoch, first_index + offset));
  try {
    return (await client.writeDraft(ref, chunks, { lease, first_index })).next_index;
  } catch (error) {
    if (!error.retryable && ![...LOST_LEASE, 'DRAFT_GAP'].includes(error.code)) throw error;
    return error.problem.next_index ?? first_index;
  }
}

/** Each replaces the last in the log. Whether the lease still holds, the next append will say. */
async function renewOften({ client, ref }: Seat, lease: string) {
  for (let count = 0; count < 3; count++) await client.renewLease(ref, lease).catch(() => sleep(40));
}

export const interrupter = (seat: Seat) => repeat(seat, 1500, () => append(seat, { role: 'user' }));

export const stopper = (seat: Seat) =>
  repeat(seat, 2000, () => insist(seat, () => seat.client.stop(seat.ref, { grace_seconds: seat.random.int(0, 1) })));

export const resetter = (seat: Seat) => repeat(seat, 4000, () => insist(seat, () => seat.client.reset(seat.ref)));

export const eraser = (seat: Seat) =>
  repeat(seat, 5000, async () => {
    seat.record.erased = true;
    await insist(seat, () => seat.client.erase(seat.ref));
  });

/** Follows over SSE until the run is over, and accepts each loss that it is told of. */
export async function follower(seat: Seat, reading: Reading) {
  const options = { draft: true, signal: seat.over, onRetry: () => void (seat.tally.reconnects += 1) };
  await acceptingLoss(reading, async (position) => {
    for await (const frame of seat.client.frames(seat.ref, { ...position, ...options })) {
      if (frame.kind === 'event') reading.items.push(frame.event);
      else if (frame.kind === 'draft' || frame.kind === 'lease') seat.record.frames.push(frame);
    }
  });
}

/** Pages from `fromSeq` to the end. */
export async function read(seat: Seat, fromSeq: number, throughSeq: number) {
  const reading: Reading = { reader: seat.name, fromSeq, throughSeq, items: [] };
  await acceptingLoss(reading, async (position) => {
    for (let page; page?.has_more !== false; position = { after: page.next_cursor }) {
      page = await insist(seat, () => seat.client.read(seat.ref, { ...position, limit: 500 }));
      reading.items.push(...page.events);
    }
  });
  seat.record.readings.push(reading);
}

async function acceptingLoss(reading: Reading, readFrom: (position) => Promise<void>) {
  for (let position: object = { from_seq: reading.fromSeq }; ;) {
    try {
      return await readFrom(position);
    } catch (error) {
      if (!isSessionlogError(error, 'DATA_LOSS') || !error.problem.missing) throw error;
      reading.items.push({ missing: error.problem.missing, atMs: Date.now() });
      position = { after: error.problem.resume_cursor };
    }
  }
}
