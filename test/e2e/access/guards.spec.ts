import { eventually, sharedStack, startStack, type PrivateStack } from '../../support';
import { ok, refusal, sessionPath, Tenant, User } from '../../support/api';

const APP = 'https://app.example';
const EVENTS = sessionPath('main', '/events');

let stack: PrivateStack;
let tenant: Tenant;
let alice: User;

beforeAll(async () => {
  const env = {
    SESSIONLOG_CORS_ORIGINS: `${APP}, https://other.example`,
    SESSIONLOG_RATE_LIMIT: '10',
    SESSIONLOG_MAX_STREAMS: '2',
  };
  stack = await startStack({ env });
});
afterAll(() => stack.stop());
beforeEach(async () => (alice = await (tenant = new Tenant(stack)).user()));

describe('CORS', () => {
  const preflight = (target, origin: string) =>
    new User(target).request('OPTIONS', EVENTS, {
      headers: {
        origin,
        'access-control-request-method': 'POST',
        'access-control-request-headers': 'authorization,content-type,idempotency-key,last-event-id',
      },
    });

  it('answers the preflight of a listed origin without a token', async () => {
    const { status, headers } = await preflight(stack, APP);
    expect(status).toBe(204);
    expect(headers).toMatchObject({
      'access-control-allow-origin': APP,
      'access-control-allow-methods': expect.stringMatching(/POST.*PUT.*DELETE/),
      'access-control-allow-headers': 'authorization,content-type,idempotency-key,last-event-id',
    });
    expect(headers).not.toHaveProperty('access-control-allow-credentials');
  });

  it('lets a listed origin read answers, problems and streams', async () => {
    const headers = { origin: APP };
    const responses = [
      await alice.request('POST', EVENTS, { headers, body: { events: [{ type: 'note', data: 1 }] } }),
      await alice.request('POST', EVENTS, { headers, body: 'x'.repeat(8 * 1024 * 1024) }),
      await new User(stack).get(EVENTS, {}, headers),
      (await alice.tail('main', {}, headers)).response,
    ];
    for (const response of responses) {
      expect(response.headers).toMatchObject({
        'access-control-allow-origin': APP,
        'access-control-expose-headers': expect.stringContaining('Retry-After'),
        vary: expect.stringContaining('Origin'),
      });
    }
  });

  it.each([`${APP}.example`, 'http://app.example', 'null'])('gives nothing to %s', async (origin) => {
    expect((await preflight(stack, origin)).headers).not.toHaveProperty('access-control-allow-origin');
    expect((await alice.get(EVENTS, {}, { origin })).headers).not.toHaveProperty('access-control-allow-origin');
  });

  it('is off by default', async () => {
    expect((await preflight(sharedStack(), APP)).headers).not.toHaveProperty('access-control-allow-origin');
  });
});

describe('the rate limit', () => {
  it('refuses a burst of one principal, stores none of what it refuses, and spares the others', async () => {
    const answers = await Promise.all(Array.from({ length: 150 }, () => alice.append('main', ['a'])));
    const refused = answers.filter(({ status }) => status !== 200);

    expect(refused.length).toBeGreaterThan(0);
    for (const answer of refused) {
      expect(await refusal(answer)).toMatchObject({ status: 429, code: 'RATE_LIMITED', retryable: true });
      expect(answer.headers['retry-after']).toBe('1');
    }
    await ok((await tenant.user('bob')).append('main', ['a']));
    await ok((await new Tenant(stack).user('alice')).append('main', ['a']));
    const view = await eventually(() => ok(alice.view('main')));
    expect(view.last_seq).toBe(answers.length - refused.length);
  });

  it('counts all the tokens of a principal together, over NATS too', async () => {
    const ask = async () => (await (await tenant.user()).nats('policy.get')).error?.code;
    await eventually(async () => expect(await Promise.all(Array.from({ length: 30 }, ask))).toContain('RATE_LIMITED'));
  });

  it('does not count the pages of an open stream', async () => {
    const writer = await tenant.user('writer', 'write delegate');
    await ok(writer.append('main', Array(25).fill('x'.repeat(200_000)), { principal: 'alice' }));
    const tail = await alice.tail('main');
    await tail.until('caught_up');
    expect(tail.events).toHaveLength(25);
    await Promise.all(Array.from({ length: 9 }, () => ok(alice.get('/v1/policy'))));
  });
});

describe('the cap on streams', () => {
  it('refuses one more for that principal alone, until one closes', async () => {
    const [first] = [await alice.tail('a'), await alice.tail('b')];
    expect(await alice.tailRefusal('c')).toMatchObject({ status: 429, detail: expect.stringContaining('2 open') });
    await (await (await tenant.user('bob')).tail('c')).until('caught_up');

    first.close();
    await (await eventually(() => alice.tail('c'))).until('caught_up');
  });

  it('is not used up by streams that were refused', async () => {
    for (let n = 0; n < 3; n++) expect((await alice.tailRefusal('a', { after: 'nonsense' })).status).toBe(400);
    await (await alice.tail('a')).until('caught_up');
  });
});
