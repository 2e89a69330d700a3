import { garbageOf } from './garbage';

const NOW_MS = 1000;

const row = (upload: string, more = {}) => ({
  upload,
  id: 'a',
  bytes: 1,
  fresh: false,
  claimed_until: null,
  named: false,
  ...more,
});
const stored = (upload: string, objects: unknown[] = [0, 'manifest']) => ({ upload, objects }) as never;

it('keeps an upload while it waits for an event, or is claimed by one', () => {
  const rows = [
    row('1', { fresh: true }),
    row('2', { claimed_until: NOW_MS + 1 }),
    row('3', { claimed_until: NOW_MS }),
    row('4'),
  ];
  expect(garbageOf(rows, [], NOW_MS)).toEqual(['3', '4']);
});

it('keeps the newest whole copy of a named blob', () => {
  const rows = ['1', '2', '3', '4'].map((upload) => row(upload, { named: true }));
  const listed = [stored('1'), stored('2'), stored('3', ['manifest']), stored('4', [0])];
  expect(garbageOf(rows, listed, NOW_MS)).toEqual(['1', '3', '4']);
});

it('keeps all that is left of a named blob of which no copy is whole', () => {
  const rows = ['1', '2'].map((upload) => row(upload, { named: true }));
  expect(garbageOf(rows, [stored('1', [0])], NOW_MS)).toEqual([]);
});
