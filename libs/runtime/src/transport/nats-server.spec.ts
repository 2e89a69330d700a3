import 'reflect-metadata';
import { Outage } from '#domain';
import { Admission } from './admission';
import { NatsServer } from './nats-server';
import { RequestShares } from './request-shares';

const caller = { tenant: 'acme', principal: 'alice', shareKey: 'acme', scopes: new Set(['read']) };

function serve(handler: () => Promise<unknown>, identify = async () => caller) {
  const replies = [];
  const respond = async (_subject: string, bytes: Buffer) => {
    if (bytes.length > 1000) throw new Error('The message is larger than NATS takes.');
    replies.push(JSON.parse(bytes.toString()));
  };
  const logger = { debug() {}, warn: jest.fn(), error: jest.fn() };
  const authenticator = { knows: (token) => token === 'known', identify, charge() {} };
  const metrics = { requestSeconds: { observe() {} } };
  const admission = new Admission({ authenticator, logger, metrics, requestShares: new RequestShares() } as never);
  const server = new NatsServer('replay', { respond } as never, admission, null, null);
  server.addHandler('ask', handler, false, { operation: 'policy.get' });
  const ask = (token = 'known', more = {}) =>
    server.handleMessage('ask', {
      data: Buffer.from(JSON.stringify({ id: '1', data: { token, ...more } })),
      reply: 'inbox',
    } as never);
  return { ask, logger, errors: () => replies.map(({ response }) => response.error) };
}

it('answers with a problem when its answer cannot be sent', async () => {
  const { ask, errors } = serve(async () => 'x'.repeat(2000));
  await ask();
  expect(errors()).toMatchObject([{ code: 'INTERNAL' }]);
});

it('tells a bug from an outage, and only its log what the bug was', async () => {
  const failures = [new TypeError('secret is undefined'), new Outage('NATS cannot be reached.')];
  const { ask, errors, logger } = serve(() => Promise.reject(failures.shift()));
  await ask().then(() => ask());
  expect(errors()).toMatchObject([
    { status: 500, code: 'INTERNAL', retryable: false, detail: expect.not.stringContaining('secret') },
    { status: 503, code: 'UNAVAILABLE', retryable: true },
  ]);
  expect(logger.error.mock.calls).toMatchObject([[{ err: { message: 'secret is undefined' } }, 'A request failed']]);
});

it('serves a known token while requests with unchecked ones have used up their share', async () => {
  const identify = jest.fn((token?) =>
    token === 'known' ? Promise.resolve(caller) : new Promise<never>(() => undefined),
  );
  const { ask, errors } = serve(async () => ({}), identify);
  for (let sent = 0; sent < 5000; sent++) void ask('unchecked');
  await ask('unchecked').then(() => ask('known'));
  expect(errors()).toMatchObject([{ retryable: true }, undefined]);
});
