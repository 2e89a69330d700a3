import { DraftWriter } from './draft-writer';
import { unavailable } from './errors';

/** A server that answers only when it is told to. */
function setUp() {
  const requests = [];
  const send = (firstIndex, chunks) =>
    new Promise((answer, fail) => requests.push({ firstIndex, chunks, answer, fail }));
  return { requests, draft: new DraftWriter(send, new AbortController().signal) };
}

async function hasSettled(promise: Promise<unknown>, afterMs = 0) {
  let settled = false;
  void promise.then(() => (settled = true));
  await jest.advanceTimersByTimeAsync(afterMs);
  return settled;
}

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

it('gathers chunks, and has one request in flight', async () => {
  const { draft, requests } = setUp();
  for (const chunk of ['a', undefined]) await draft.write(chunk);
  await jest.advanceTimersByTimeAsync(10);
  for (const chunk of [1, 2]) await draft.write(chunk);
  await jest.advanceTimersByTimeAsync(100);
  expect(requests).toMatchObject([{ firstIndex: 0, chunks: ['"a"', 'null'] }]);
  requests[0].answer();
  await jest.advanceTimersByTimeAsync(0);
  expect(requests[1]).toMatchObject({ firstIndex: 2, chunks: ['1', '2'] });
});

it('makes the writer of the 4,000th unsent chunk wait for the server', async () => {
  const { draft, requests } = setUp();
  for (let count = 1; count < 4_000; count++) await draft.write(count);
  const writing = draft.write('one more');
  expect(await hasSettled(writing, 1_000)).toBe(false);
  requests[0].answer();
  expect(await hasSettled(writing)).toBe(true);
});

it('holds nobody up once a request has taken 2 s, and catches up after an outage', async () => {
  const { draft, requests } = setUp();
  await draft.write('first');
  const flushing = draft.flush();
  expect([await hasSettled(flushing, 1_999), await hasSettled(flushing, 1), await flushing]).toEqual([
    false,
    true,
    false,
  ]);
  expect(await hasSettled(draft.write('x'.repeat(2 ** 21)))).toBe(true);

  requests[0].fail(unavailable('down'));
  for (const index of [1, 2]) {
    await jest.advanceTimersByTimeAsync(1_000);
    requests[index].answer();
  }
  expect([await draft.flush(), requests.map(({ firstIndex }) => firstIndex)]).toEqual([true, [0, 0, 1]]);
});

it('gives up, and lets go of its chunks, past the size of a draft', async () => {
  const { draft, requests } = setUp();
  await draft.write('x'.repeat(32 * 2 ** 20));
  await draft.write('dropped');
  await jest.advanceTimersByTimeAsync(100);
  expect([draft.error, requests]).toMatchObject([{ code: 'TOO_LARGE' }, []]);
});

it('throws for what is not JSON', () => {
  const { draft } = setUp();
  expect(() => draft.write(1n)).toThrow('cannot be written as JSON');
  expect(() => draft.writeRaw('1,2')).toThrow('one JSON value');
});
