import { acquireLease, type Change, leaseToken, orThrow } from '#domain';
import { DraftWriter } from './draft-writer';

const names = { tenant: 'acme', principal: 'alice', ref: 'main' };
const key = { ...names, tenantHash: 't', ownerHash: 'o', sessionHash: 's' } as never;
const takenOver = { refusal: { code: 'SESSION_TAKEN_OVER' } };

let head, asked, watchers, writer;

/** A commit that grants the lease anew. */
function grant({ isRepublished }) {
  const command = {
    nowMs: Date.now(),
    names,
    resetPolicy: { mode: 'none', idle_seconds: null, max_age_seconds: null },
    newIdentity: () => ({ incarnation: 'incarnation1', salt: 'salt' }),
    ...{ holder: 'runner', ttlMs: 60_000, force: true, exclusive: false },
  };
  const { session } = orThrow(acquireLease(head.session, command as never)) as Change;
  head = { position: head.position + 1, session };
  if (isRepublished) for (const onCommit of watchers) onCommit();
}

const write = (epoch: number, first_index: number) =>
  writer.write(key, { lease: leaseToken(head.session.attributes, epoch), first_index, chunks: [Buffer.from('1')] });

// Each test starts with a run that has written two chunks.
beforeEach(async () => {
  jest.useFakeTimers();
  [head, asked, watchers] = [{ position: 0, session: null }, 0, new Set()];
  const log = {
    positionAfter: async (_key, position) => (asked++, position < head.position ? head.position : undefined),
    watch: (_key, onCommit) => (watchers.add(onCommit), { unsubscribe: () => watchers.delete(onCommit) }),
  };
  const heads = { isKnownSound: () => true, load: async () => (asked++, head) };
  const store = { end: async () => ({ position: 0, nextIndex: 0, bytes: 0 }), add: async () => 1 };
  writer = new DraftWriter(
    ...([log, heads, { connectionEpoch: 1 }, store, { take() {} }] as [never, never, never, never, never]),
  );
  grant({ isRepublished: true });
  for (const index of [0, 1]) await write(1, index);
  asked = 0;
});
afterEach(() => jest.useRealTimers());

it('asks the log nothing for the chunks of a run whose session has no new commit', async () => {
  expect([await write(1, 2), await write(1, 3)]).toMatchObject([{ next_index: 3 }, { next_index: 4 }]);
  expect(asked).toBe(0);
});

it('refuses the first chunk after the commit that ends its lease', async () => {
  grant({ isRepublished: true });
  await expect(write(1, 2)).rejects.toMatchObject(takenOver);
});

describe('if that commit is not republished', () => {
  beforeEach(() => grant({ isRepublished: false }));

  it('refuses the chunks 300 ms later', async () => {
    jest.advanceTimersByTime(300);
    expect(watchers.size).toBe(0);
    await expect(write(1, 2)).rejects.toMatchObject(takenOver);
  });

  it('takes those of the new holder at once', async () => expect(await write(2, 0)).toMatchObject({ next_index: 1 }));

  it('acknowledges no chunk as one that it has already', () => expect(write(1, 1)).rejects.toMatchObject(takenOver));
});
