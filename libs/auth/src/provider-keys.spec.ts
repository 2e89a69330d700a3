import { Outage } from '#domain';
import { newKey, startIssuer } from '../../../test/support/issuer';
import { ProviderKeys } from './provider-keys';

const KEEP_MS = 3_600_000;
const [first, second] = [newKey('first'), newKey('second')];
const failing = (_, response) => response.writeHead(500).end();

let issuer, keys, onFailure, nowMs;
beforeEach(async () => {
  nowMs = 0;
  jest.spyOn(performance, 'now').mockImplementation(() => nowMs);
  [issuer, onFailure] = [await startIssuer(first), jest.fn()];
  keys = new ProviderKeys({ jwksUrl: issuer.url, keepKeysSeconds: KEEP_MS / 1000 }, onFailure);
});
afterEach(() => {
  jest.restoreAllMocks();
  issuer.stop();
});

function askAt(atMs: number, kid = 'first') {
  nowMs = atMs;
  return keys.keyFor({ alg: 'ES256', kid }).then(
    () => 'known',
    (error) => (error instanceof Outage ? 'unavailable' : error.refusal.code),
  );
}

it('fetches once for many tokens, and drops a withdrawn key after a minute', async () => {
  expect(await Promise.all([askAt(0), askAt(0)])).toEqual(['known', 'known']);
  issuer.keys = [];
  expect([await askAt(59_999), issuer.fetches]).toEqual(['known', 1]);
  expect(await askAt(60_000)).toBe('UNAUTHENTICATED');
});

it('looks for an unknown key once a second', async () => {
  await askAt(0);
  issuer.keys = [first, second];
  expect([await askAt(999, 'second'), await askAt(1000, 'second')]).toEqual(['UNAUTHENTICATED', 'known']);
  expect(issuer.fetches).toBe(2);
});

it.each([
  ['an error', failing],
  ['a page that is no key set', (_, response) => response.end('<html>')],
  ['a redirect', (_, response) => response.writeHead(302, { location: '/jwks' }).end()],
  ['nothing', ({ socket }) => socket.destroy()],
  ['half an answer', ({ socket }, response) => response.write('{"keys":', () => socket.resetAndDestroy())],
])('keeps the known keys for the stated time while the provider gives %s', async (_, fault) => {
  await askAt(0);
  issuer.fault = fault;
  expect([await askAt(60_000), await askAt(60_000, 'second')]).toEqual(['known', 'unavailable']);
  expect(onFailure).toHaveBeenCalledTimes(1);
  expect([await askAt(KEEP_MS - 1), await askAt(KEEP_MS)]).toEqual(['known', 'unavailable']);

  issuer.fault = null;
  expect([await askAt(KEEP_MS + 30_000), await askAt(KEEP_MS + 30_000, 'second')]).toEqual([
    'known',
    'UNAUTHENTICATED',
  ]);
});

it('has recent keys for an outage that begins after hours without a token', async () => {
  const [stop, timers] = [new AbortController(), jest.spyOn(globalThis, 'setInterval')];
  keys.keepFresh(stop.signal);
  const [[tick, periodMs]] = timers.mock.calls;
  await keys.fetching.done;
  expect([issuer.fetches, periodMs]).toEqual([1, 60_000]);

  nowMs = 2 * KEEP_MS;
  tick();
  await keys.fetching.done;
  issuer.fault = failing;
  expect(await askAt(3 * KEEP_MS - 1)).toBe('known');
  stop.abort();
});

it('backs off from 1 s to 30 s, and starts over once a fetch has worked', async () => {
  const fetchedAt = async (from: number, seconds: number) => {
    const times: number[] = [];
    for (let second = 0; second < seconds; second++) {
      const before = issuer.fetches;
      await askAt(1000 * (from + second), 'unheard-of');
      if (issuer.fetches > before) times.push(second);
    }
    return times;
  };
  issuer.fault = failing;
  expect(await fetchedAt(0, 100)).toEqual([0, 1, 3, 7, 15, 31, 61, 91]);
  issuer.fault = null;
  expect(await askAt(200_000)).toBe('known');
  issuer.fault = failing;
  expect(await fetchedAt(300, 5)).toEqual([0, 1, 3]);
});

it('gives up on a body that stalls, and then lets no token wait that out again', async () => {
  await askAt(0);
  let timeLimit = new AbortController();
  jest.spyOn(AbortSignal, 'timeout').mockImplementation(() => timeLimit.signal);
  issuer.fault = (_, response) => response.write('{', () => setImmediate(() => timeLimit.abort()));
  expect(await askAt(60_000)).toBe('known');

  timeLimit = new AbortController();
  issuer.fault = () => undefined;
  expect(await askAt(61_000)).toBe('known');
  expect([issuer.fetches, onFailure.mock.calls.length]).toEqual([3, 1]);
});

it("sends the URL's password, and never repeats it", async () => {
  keys = new ProviderKeys({ jwksUrl: issuer.url.replace('//', '//user:secret@'), keepKeysSeconds: 120 }, onFailure);
  issuer.fault = jest.fn(failing);
  expect(await askAt(0)).toBe('unavailable');
  expect(issuer.fault.mock.calls[0][0].headers.authorization).toBe(`Basic ${btoa('user:secret')}`);
  expect(onFailure.mock.calls[0][0].message).toBe('It answered with the status 500.');
});
