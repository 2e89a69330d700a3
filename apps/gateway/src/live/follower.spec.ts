import { Outage, Refused } from '#domain';
import { emptyChain } from '#log';
import { pack } from '#wire';
import { Follower } from './follower';

const settled = () => new Promise((resolve) => setImmediate(resolve));
const revoked = new Refused({ code: 'UNAUTHENTICATED', detail: 'The token has been revoked.' });

/** A reader of a session that does not exist yet. */
function follow({ expiresAtMs = Infinity, ...overrides } = {}) {
  const page = pack({ page: { next_cursor: null, has_more: false }, events: [], chain: emptyChain() }, []);
  const services = { request: async () => page, identify: jest.fn().mockResolvedValue({}), ...overrides };
  const response = {
    started: false,
    start: () => (response.started = true),
    withRoom: (work) => work(),
    write() {},
    tick() {},
    end: jest.fn(),
  };
  const [call, caller] = [{ fields: {} } as never, { expiresAtMs } as never];
  const follower = new Follower(services as never, response as never, call, caller, 'hash');
  return { follower, services, response };
}

it('refuses a stream that was ended while its first page was on its way', async () => {
  const { follower, response } = follow();
  const shuttingDown = new Outage('The gateway is shutting down.');
  const starting = follower.start();
  follower.end(shuttingDown);
  await expect(starting).rejects.toBe(shuttingDown);
  expect(response.started).toBe(false);
});

it('ends a revoked stream though the identity provider does not answer', async () => {
  const { follower, response } = follow({
    identify: () => new Promise(() => undefined),
    refuseRevoked: () => Promise.reject(revoked),
  });
  await follower.start();
  follower.tick(0);
  follower.token.checkRevocation();
  await settled();
  expect(String(response.end.mock.calls)).toMatch(/^event: problem\n.*UNAUTHENTICATED/);
});

it("checks an idle stream's token every 10 s, and when it expires", async () => {
  const { follower, services } = follow({ expiresAtMs: 12_000 });
  await follower.start();
  const checksBy = [];
  for (const nowMs of [0, 9999, 10_000, 11_999, 12_000]) {
    follower.tick(nowMs);
    await settled();
    checksBy.push(services.identify.mock.calls.length);
  }
  expect(checksBy).toEqual([1, 1, 2, 2, 3]);
});
