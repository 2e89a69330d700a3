import { extendDraft, outlivesLease } from './draft';
import { limits } from './limits';

const chunks = (...texts: string[]) => texts.map((text) => Buffer.from(text));

it('takes the chunks that the draft lacks, and none across a hole', () => {
  const draft = { nextIndex: 2, bytes: 10 };
  expect(extendDraft(draft, 1, chunks('1', '22', '333'))).toEqual({
    chunks: chunks('22', '333'),
    nextIndex: 4,
    bytes: 15,
  });
  expect(extendDraft(draft, 0, chunks('0'))).toEqual({ chunks: [], ...draft });
  expect(extendDraft(draft, 3, chunks('3'))).toMatchObject({ code: 'DRAFT_GAP', next_index: 2 });
});

it('lets a draft grow to its limit, and not a byte further', () => {
  const draft = { nextIndex: 9, bytes: limits.draftBytes - 1 };
  expect(extendDraft(draft, 9, chunks('1'))).toMatchObject({ bytes: limits.draftBytes });
  expect(extendDraft(draft, 9, chunks('12'))).toMatchObject({ code: 'TOO_LARGE' });
});

it('keeps a draft for its time after the lease, unless an erasure ended that', () => {
  const lasts = (reason, nowMs: number) => outlivesLease({ endedAtMs: 1_000, reason } as never, 300, nowMs);
  expect([lasts('released', 1_299), lasts('released', 1_300), lasts('erased', 1_000)]).toEqual([true, false, false]);
});
