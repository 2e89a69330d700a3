import { Handovers } from './handovers';

const MIB = 1024 * 1024;

const range = (from: number, to: number, bytes = 1) =>
  ({
    from,
    to,
    commits: Array.from({ length: to - from }, (_, n) => ({
      position: from + n + 1,
      commit: { bytes: { length: bytes } },
    })),
  }) as never;

function given(...ranges: (never | null)[]) {
  const handovers = new Handovers();
  const inbox = handovers.open(0);
  for (const each of ranges) handovers.give(0, each);
  const take = (from: number) => {
    const { to, commits } = inbox.take(from);
    return { to, positions: commits.map(({ position }) => position) };
  };
  return { handovers, inbox, take };
}

it('joins ranges, and gives only what follows a position, once', () => {
  const { take } = given(range(2, 4), range(4, 6));
  expect(take(3)).toEqual({ to: 6, positions: [4, 5, 6] });
  expect(take(6)).toEqual({ to: 6, positions: [] });
});

it.each([
  ['before anything has come', [], 0],
  ['from before its first range', [range(2, 4)], 1],
  ['from beyond its last range', [range(2, 4)], 5],
  ['across a gap', [range(2, 4), range(5, 6)], 4],
  ['once the sessions’ projector has ended', [range(2, 4), null], 4],
  ['from what it had no room to keep', [range(2, 4, 9 * MIB), range(4, 5)], 2],
])('sends a projector to the log %s', (_, ranges, position) => {
  const { inbox, take } = given(...ranges);
  expect(inbox.continues(position)).toBe(false);
  expect(take(position)).toEqual({ to: position, positions: [] });
});

it('keeps shards apart, and wakes a projector that waits', async () => {
  const { handovers, inbox, take } = given(range(0, 1));
  take(0);
  const waiting = inbox.wait(1, 3_600_000);
  handovers.give(1, range(1, 9));
  handovers.give(0, range(1, 2));
  await waiting;
  expect(take(1)).toEqual({ to: 2, positions: [2] });
});
