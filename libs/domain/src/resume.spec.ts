import { appends, given } from '../../../test/support/given';
import { BEYOND, cursorAt, isCursorOf, parseCursor } from './cursor';
import { isInHistory, resume } from './resume';

const events1To9 = { fromSeq: 1, toSeq: 9, includesFirstGeneration: true };
const gap = (from_seq: number, to_seq: number, resumeSeq: number) => ({ missing: { from_seq, to_seq }, resumeSeq });

describe('with events 1 to 4 of 9 gone', () => {
  it.each([
    ['asc', null, [5, 9], null],
    ['asc', 1, [5, 9], gap(1, 4, 4)],
    ['asc', 4, [5, 9], gap(4, 4, 4)],
    ['asc', 5, [5, 9], null],
    ['desc', null, [5, 9], null],
    ['desc', 5, [5, 5], null],
    ['desc', 4, [5, 4], gap(1, 4, 1)],
    ['desc', 0, [5, 0], null],
  ] as const)('a reader in order %s needs %s next', (order, nextSeq, [fromSeq, toSeq], expected) => {
    expect(resume(events1To9, 4, order, nextSeq)).toEqual({ range: { fromSeq, toSeq }, gap: expected });
  });

  it('a reader of a later generation hears only of what that one lost', () => {
    expect(resume({ ...events1To9, fromSeq: 4 }, 4, 'asc', 2).gap).toEqual(gap(4, 4, 4));
    expect(resume({ ...events1To9, fromSeq: 5 }, 4, 'asc', 2).gap).toBeNull();
  });
});

it('reports no loss to a reader at the end of an aged-out session', () => {
  expect(resume(events1To9, 9, 'asc', 10).gap).toBeNull();
  expect(resume(events1To9, 9, 'asc', 9).gap).toEqual(gap(9, 9, 9));
});

describe('a cursor', () => {
  const { session } = given(appends(0), appends(1));
  const sessionHash = 'abcdefghijklmnopqrstuv';
  const cursor = { session: sessionHash.slice(0, 16), incarnation: session.attributes.incarnation, seq: 2, nonce: 7 };

  it.each([
    [0, 0],
    [1, 1],
    [BEYOND - 1, 2 ** 48 - 1],
  ])('holds seq %i and nonce %i, and whether it stands beyond that event', (seq, nonce) => {
    const parsed = [seq, seq + BEYOND].map((at) =>
      parseCursor(cursorAt(sessionHash, cursor.incarnation, { seq: at, nonce })),
    );
    expect(parsed).toEqual([
      { ...cursor, seq, nonce },
      { ...cursor, seq, nonce, beyond: true },
    ]);
  });

  it('is no cursor once any one character is changed or lost', () => {
    const text = cursorAt(sessionHash, cursor.incarnation, cursor);
    const mangled = [...text].flatMap((char, i) =>
      [char === 'A' ? 'B' : 'A', ''].map((put) => text.slice(0, i) + put + text.slice(i + 1)),
    );
    expect(mangled.filter(parseCursor)).toEqual([]);
  });

  it('belongs to one session', () => {
    expect([isCursorOf(cursor, sessionHash), isCursorOf(cursor, `x${sessionHash}`)]).toEqual([true, false]);
  });

  it('is outside a history that ends earlier, was rewritten, or is another incarnation', () => {
    expect([isInHistory(cursor, session, 7), isInHistory(cursor, session, null)]).toEqual([true, true]);
    expect(isInHistory({ ...cursor, seq: 3 }, session, null)).toBe(false);
    expect(isInHistory(cursor, session, 8)).toBe(false);
    expect(isInHistory({ ...cursor, incarnation: 'earlier' }, session, 7)).toBe(false);
  });
});
