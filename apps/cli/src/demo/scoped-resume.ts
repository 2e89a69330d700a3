import type { SessionEvent, SessionlogClient } from '#client';
import { assistant, deltas, toolUse, user } from './lines';
import { refusalOf, type Narrator } from './narrator';
import type { Stage } from './stage';

const REF = 'main';
const READ_TIMEOUT_MS = 60_000;
const ANSWER =
  'Your order left the warehouse this morning and is due on Thursday before noon. ' +
  'If nobody is in, the courier will leave it at the pickup point on your street.';

/** Follows the session as a page would, and hangs up after `lastSeq`. */
async function followUntil(client: SessionlogClient, after: string, lastSeq: number): Promise<SessionEvent[]> {
  const seen = [];
  for await (const event of client.follow(REF, { after, signal: AbortSignal.timeout(READ_TIMEOUT_MS) })) {
    seen.push(event);
    if (event.seq >= lastSeq) break;
  }
  return seen;
}

export async function scopedResume(stage: Stage, narrator: Narrator): Promise<void> {
  narrator.begin('A reader resumes its own session, and no other');
  const customer = await stage.clientFor('customer-1042');
  const neighbour = await stage.clientFor('customer-2207');
  const create = { labels: { app: 'support', channel: 'mobile' } };

  const own = await neighbour.append(
    REF,
    [user('Do you ship to Iceland?'), assistant('We do, in five to eight days.')],
    { create },
  );
  const asked = await customer.append(
    REF,
    [
      user('Where is my order? The number is 88213.'),
      ...toolUse('Let me check.', 'track_order', { order: 88213 }, 'In transit. Due Thursday, 08:00 to 12:00.'),
    ],
    { create },
  );

  const pieces = deltas(ANSWER);
  const halfway = Math.floor(pieces.length / 2);
  const stream = () =>
    customer.withLease(REF, { holder: 'chat-runner-1' }, async (run) => {
      for (const piece of pieces) await run.append(piece);
      await run.append(assistant(ANSWER));
    });
  const watch = async () => {
    const before = await followUntil(customer, asked.cursor, asked.last_seq + halfway);
    return [...before, ...(await followUntil(customer, before.at(-1)?.cursor ?? '', asked.last_seq + pieces.length))];
  };
  const [seen] = await Promise.all([watch(), stream()]);

  narrator.tell(
    `Streamed an answer in ${pieces.length} pieces to a reader who hung up after ${halfway}, and came back.`,
  );
  narrator.check(
    'The reader got each piece once, in order',
    seen.map(({ data }) => data),
    pieces.map(({ data }) => data),
  );
  const { events } = await neighbour.read(REF, { after: '' });
  narrator.check(
    `Another principal's "${REF}", read with an empty cursor, holds only its own events`,
    events.map(({ role }) => role).concat(events.at(-1)?.cursor),
    ['user', 'assistant', own.cursor],
  );
  const borrowed = await refusalOf(neighbour.read(REF, { after: asked.cursor }));
  narrator.check("The first reader's cursor is PERMISSION_DENIED to it", borrowed?.code, 'PERMISSION_DENIED');
}
