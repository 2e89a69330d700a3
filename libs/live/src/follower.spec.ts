import { Outage, Refused } from '#domain';
import { emptyChain } from '#log';
import { pack } from '#wire';
import { Follower } from './follower';

const settled = () => new Promise((resolve) => setImmediate(resolve));
const revoked = new Refused({ code: 'UNAUTHENTICATED', detail: 'The token has been revoked.' });

/** A reader of a session that does not exist yet. */
function follow({ expiresAtMs = Infinity, ...overrides } = {}) {
  const page = pack(
    { page: { next_cursor: null, has_more: false }, events: [], redacted: [], chain: emptyChain() },
    [],
  );
  const bus = { request: async () => ({ data: page }) };
  const authenticator = { identify: jest.fn().mockResolvedValue({}), ...overrides };
  const outlet = {
    format: { named: (name, json) => Buffer.from(`${name} ${json}`) },
    started: false,
    start: () => (outlet.started = true),
    withRoom: (work) => work(),
    write() {},
    tick() {},
    end: jest.fn(),
  };
  const request = { fields: {}, caller: { expiresAtMs } };
  const follower = new Follower({ bus, authenticator } as never, outlet as never, request as never, {} as never);
  return { follower, authenticator, outlet };
}

it('refuses a stream that was ended while its first page was on its way', async () => {
  const { follower, outlet } = follow();
  const shuttingDown = new Outage('The gateway is shutting down.');
  const starting = follower.start();
  follower.end(shuttingDown);
  await expect(starting).rejects.toBe(shuttingDown);
  expect(outlet.started).toBe(false);
});

it('ends a revoked stream though the identity provider does not answer', async () => {
  const { follower, outlet } = follow({
    identify: () => new Promise(() => undefined),
    refuseRevoked: () => Promise.reject(revoked),
  });
  await follower.start();
  follower.tick(0);
  follower.token.checkRevocation();
  await settled();
  expect(String(outlet.end.mock.calls)).toMatch(/^problem .*UNAUTHENTICATED/);
});

it("checks an idle stream's token every 10 s, and when it expires", async () => {
  const { follower, authenticator } = follow({ expiresAtMs: 12_000 });
  await follower.start();
  const checksBy = [];
  for (const nowMs of [0, 9999, 10_000, 11_999, 12_000]) {
    follower.tick(nowMs);
    await settled();
    checksBy.push(authenticator.identify.mock.calls.length);
  }
  expect(checksBy).toEqual([1, 1, 2, 2, 3]);
});
