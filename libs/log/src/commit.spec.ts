import fc from 'fast-check';
import { append, type Change, erase, open, orThrow, type Session } from '#domain';
import { emptyChain, extend, isIntact } from './chain';
import { Commit, type NewCommit, hashIdempotencyKey, NO_HASH, laterFormatOf } from './commit';

const resetPolicy = {
  mode: 'idle',
  at_hour: 4,
  time_zone: 'UTC',
  idle_seconds: 60,
  max_age_seconds: 3600,
  exempt_bound: false,
} as const;
const context = {
  nowMs: 1_800_000_000_000,
  resetPolicy,
  names: { tenant: 'acme', principal: 'alice', ref: 'main' },
  newIdentity: () => ({ incarnation: 'L'.repeat(12), salt: 'salt' }),
};
const DELTA = { type: 'delta', data: Buffer.from('"Hi"') };

function appending(session: Session | null, events = [DELTA]): NewCommit {
  const opened = orThrow(open(session, context)) as Change;
  return { change: orThrow(append(opened, { events }, resetPolicy, 2 ** 48 - 1)), events };
}

/** A session's first commits: a snapshot at position 1, and then plain appends. */
function commits(count: number) {
  const made: { commit: Commit; session: Session }[] = [];
  while (made.length < count) {
    const last = made.at(-1);
    const newCommit = appending(last?.session ?? null);
    const commit = Commit.encode(newCommit, { hash: last?.commit.hash ?? NO_HASH, snapshotPosition: 1 });
    made.push({ commit, session: newCommit.change.session });
  }
  return made;
}

const [first, second, third] = commits(3);

describe('a commit', () => {
  it('gives back its events, receipts and state', () => {
    const tag = fc.oneof(fc.string({ unit: 'binary', minLength: 1 }), fc.constantFrom('\ud83d', '\u0000'.repeat(255)));
    const data = fc.json().map((text) => Buffer.from(text));
    const event = fc.record(
      { type: tag, role: tag, id: tag, system: fc.constant(true), data },
      { requiredKeys: ['type', 'data'] },
    );
    const property = fc.property(fc.array(event, { minLength: 1 }), fc.nat(999), (events, firstIndex) => {
      const receipts = ['a', 'b'].map((key) => ({ keyHash: hashIdempotencyKey(key), firstIndex, count: 1000 }));
      const newCommit = { ...appending(null, events), receipts };
      const commit = Commit.decode(Commit.encode(newCommit, { hash: NO_HASH, snapshotPosition: 0 }).bytes);

      expect(commit.events()).toEqual(events);
      expect(commit.receipts()).toEqual(receipts);
      expect({ attributes: commit.attributes, counters: commit.counters }).toEqual(newCommit.change.session);
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it('of a plain append points to its snapshot, and adds at most 150 bytes to the event', () => {
    const { commit } = second;
    expect([commit.attributes, commit.snapshotPosition, commit.previousHash]).toEqual([null, 1, first.commit.hash]);
    expect(commit.bytes.length - '{"type":"delta","data":"Hi"}'.length).toBeLessThanOrEqual(150);
  });

  it('is not decoded if any byte under its hash changes, or if it is cut short', () => {
    const { bytes } = first.commit;
    for (let at = 0; at < bytes.length; at++) {
      const changed = Buffer.from(bytes);
      changed[at] ^= 1;
      const outsideTheHash = at < 8;
      expect([at, Commit.tryDecode(changed) !== null]).toEqual([at, outsideTheHash]);
      expect(Commit.tryDecode(bytes.subarray(0, at))).toBeNull();
    }
  });

  it('of a later format is told from one whose format byte is damaged, and from garbage', () => {
    const damaged = Buffer.from(first.commit.bytes).fill(2, 0, 1);
    const later = Buffer.concat([damaged, Buffer.from('more')]);
    expect([laterFormatOf(later), Commit.tryDecode(later)]).toEqual([2, null]);
    expect([laterFormatOf(damaged), Commit.decode(damaged).hash]).toEqual([null, first.commit.hash]);
    expect([laterFormatOf(Buffer.from('garbage')), laterFormatOf(Buffer.alloc(0))]).toEqual([null, null]);
  });

  it('cannot be made again from its stand-in and a right guess, nor one stand-in from the next', () => {
    const newCommit = appending(null, [DELTA, DELTA, DELTA]);
    const [original, guess] = [1, 2].map(() => Commit.encode(newCommit, { hash: NO_HASH, snapshotPosition: 0 }));
    const one = Commit.decode(original.redacted(new Set([1])).bytes);
    const two = one.redacted(new Set([2]));

    expect(guess.hash).not.toBe(original.hash);
    expect(one.bytes.includes(original.bytes.subarray(-16))).toBe(false);
    expect(two.bytes.includes(one.bytes.subarray(-32, -16))).toBe(false);
    expect(two.bytes).toEqual(original.redacted(new Set([2, 1])).bytes);
  });

  it('keeps its hash when its snapshot moves', () => {
    const moved = Commit.decode(second.commit.relocated(2 ** 40));
    expect([moved.hash, moved.snapshotPosition]).toEqual([second.commit.hash, 2 ** 40]);
  });

  it('that forgets a session names nobody, and ends its chain', () => {
    const change = orThrow(erase(first.session, { nowMs: context.nowMs, forget: true }));
    const tombstone = Commit.encode({ change }, { hash: first.commit.hash, snapshotPosition: 1 });
    expect(tombstone.bytes.toString()).not.toMatch(/acme|alice|main/);
    expect(extend(extend(emptyChain(), 1, first.commit), 2, tombstone)).toEqual(emptyChain(2));
  });
});

describe('a chain', () => {
  const fold = (...all: (Commit | null)[]) => all.reduce((chain, each, n) => extend(chain, n + 1, each), emptyChain());

  it('of all the commits is whole, and has the state that the writer had', () => {
    const chain = fold(first.commit, second.commit, third.commit);
    expect([isIntact(chain), chain.session]).toEqual([true, third.session]);
  });

  it('is broken by a commit that is missing, undecodable, or of another history', () => {
    const forked = Commit.encode(appending(first.session, [DELTA, DELTA]), { ...first.commit, snapshotPosition: 1 });
    const chains = [
      fold(second.commit, third.commit),
      fold(first.commit, third.commit),
      fold(first.commit, null, third.commit),
      fold(first.commit, forked, third.commit),
    ];
    expect(chains.map(isIntact)).toEqual([false, false, false, false]);
  });

  it('takes a step back for damage, unless a mend has put the commit back', () => {
    const copy = Commit.decode(first.commit.copied(0, { last: false }));
    expect(isIntact(fold(first.commit, second.commit, first.commit))).toBe(false);
    expect(fold(first.commit, second.commit, copy)).toEqual({ ...fold(first.commit, second.commit), position: 3 });
  });

  it('is whole again once an erasure has removed all that came before', () => {
    const change = orThrow(erase(third.session, { nowMs: context.nowMs, forget: false }));
    const erasure = Commit.encode({ change }, { hash: third.commit.hash, snapshotPosition: 1 });
    expect(isIntact(fold(first.commit, null, third.commit, erasure))).toBe(true);
  });
});
