import { Controller } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { Test } from '@nestjs/testing';
import { Bus, Logger } from '#broker';
import { Outage } from '#domain';
import { AuditTrail } from '#governance';
import { Witness } from '#log';
import { Authenticator } from '../authenticator';
import { Health } from '../health';
import { Metrics } from '../metrics';
import { Tracing } from '../tracing/tracing';
import { CallAudit } from './call-audit';
import { FailureFilter } from './failure.filter';
import { AccessGuard, CallerGuard, SharesGuard } from './guards';
import { NatsServer } from './nats-server';
import { useTransport } from './nats-transport.module';
import { Operation } from './operation';
import { RequestShares } from './request-shares';

const caller = { tenant: 'acme', principal: 'alice', shareKey: 'acme', scopes: new Set(['read']) };
const servers: NatsServer[] = [];
afterEach(() => Promise.all(servers.splice(0).map((server) => server.drain())));

/** The real transport around one handler, on a bus that takes messages of up to 1,000 bytes. */
async function serve(handler: () => Promise<unknown>, { identify = async () => caller, declare = Operation } = {}) {
  @Controller()
  class OneHandler {
    @declare('sessions.list')
    handle() {
      return handler() as never;
    }
  }

  const [callbacks, waiting, errors] = [new Map(), new Map(), []];
  const serve = (subject, _queue, callback) => (callbacks.set(subject, callback), { drain() {} });
  const bus = {
    connection: { flush: async () => undefined },
    serve,
    subscribe: () => ({ unsubscribe() {} }),
    notify() {},
    async respond(inbox: string, bytes: Buffer) {
      if (bytes.length > 1000) throw new Error('The message is larger than NATS takes.');
      errors.push(JSON.parse(bytes.toString()).response.error);
      waiting.get(inbox)();
    },
  };
  const logger = { debug() {}, warn: jest.fn(), error: jest.fn() };
  const module = await Test.createTestingModule({
    controllers: [OneHandler],
    providers: [
      ...[NatsServer, RequestShares, CallAudit, CallerGuard, SharesGuard, AccessGuard, FailureFilter, Metrics],
      ...[Health, AuditTrail, Witness].map((provide) => ({ provide, useValue: { reachable: true } })),
      { provide: Tracing, useValue: { on: false } },
      { provide: Bus, useValue: bus },
      { provide: Logger, useValue: logger },
      { provide: Authenticator, useValue: { knows: (token) => token === 'known', identify, charge() {} } },
    ],
  }).compile();
  servers.push(module.get(NatsServer));
  const app = module.createNestMicroservice({ strategy: module.get(NatsServer), logger: false });
  useTransport(app, new Map([['replay', null]]));
  await app.listen();

  const ask = (token = 'known') =>
    new Promise((resolve) => {
      const message = {
        data: Buffer.from(JSON.stringify({ id: '1', data: { token } })),
        reply: `inbox.${waiting.size}`,
      };
      waiting.set(message.reply, resolve);
      callbacks.get('sessionlog.v1.sessions.list')(message);
    });
  return { ask, logger, errors };
}

it('does not start with a handler that declares no operation', async () => {
  await expect(serve(jest.fn(), { declare: MessagePattern as never })).rejects.toThrow('declares no operation');
});

it('does not call the handler for a caller without the access that the operation declares', async () => {
  const handler = jest.fn();
  const { ask, errors } = await serve(handler, { identify: async () => ({ ...caller, scopes: new Set() }) });
  await ask();
  expect(errors).toMatchObject([{ code: 'PERMISSION_DENIED' }]);
  expect(handler).not.toHaveBeenCalled();
});

it('answers with a problem when its answer cannot be sent', async () => {
  const { ask, errors } = await serve(async () => 'x'.repeat(2000));
  await ask();
  expect(errors).toMatchObject([{ code: 'INTERNAL' }]);
});

it('tells a bug from an outage, and only its log what the bug was', async () => {
  const failures = [new TypeError('secret is undefined'), new Outage('NATS cannot be reached.')];
  const { ask, errors, logger } = await serve(() => Promise.reject(failures.shift()));
  await ask().then(() => ask());
  expect(errors).toMatchObject([
    { status: 500, code: 'INTERNAL', retryable: false, detail: expect.not.stringContaining('secret') },
    { status: 503, code: 'UNAVAILABLE', retryable: true },
  ]);
  expect(logger.error.mock.calls).toMatchObject([[{ err: { message: 'secret is undefined' } }, 'A request failed']]);
});

it('serves a known token while requests with unchecked ones have used up their share', async () => {
  const checks = [];
  const identify = (token?) =>
    token === 'known' ? Promise.resolve(caller) : new Promise<never>((_, fail) => checks.push(fail));
  const { ask, errors } = await serve(async () => ({}), { identify });
  for (let sent = 0; sent < 5000; sent++) void ask('unchecked');
  await ask('unchecked').then(() => ask('known'));
  expect(errors).toMatchObject([{ retryable: true }, undefined]);
  for (const fail of checks) fail(new Outage('The identity provider does not answer.'));
});
