import { lossesOf, whyNotShown } from './losses';

const windowOf = (gone, erasedThroughSeq) => ({ missing: { from_seq: 1, to_seq: gone }, erasedThroughSeq, lastSeq: 6 });
const erased = (from, to) => ({ title: 'Erased on request', from, to });
const aged = (from, to) => ({ title: 'Removed by retention', from, to });

it('gives each range its own reason', () => {
  expect(lossesOf(windowOf(5, 3))).toEqual([erased(1, 3), aged(4, 5)]);
  expect(lossesOf(windowOf(3, 3))).toEqual([erased(1, 3)]);
  expect(lossesOf(windowOf(5, 0))).toEqual([aged(1, 5)]);
});

it('says why an event cannot be shown', () => {
  expect([3, 4, 6, 7].map((seq) => whyNotShown(windowOf(5, 3), seq))).toEqual([
    'Event 3 was erased on request.',
    'Event 4 was removed by retention.',
    undefined,
    'There is no event 7. The last is 6.',
  ]);
});
