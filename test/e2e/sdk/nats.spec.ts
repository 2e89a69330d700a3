import { randomUUID } from 'node:crypto';
import { NestFactory } from '@nestjs/core';
import { ClientProxyFactory, Transport } from '@nestjs/microservices';
import { connect } from 'nats';
import { firstValueFrom } from 'rxjs';
import { SessionlogClient } from '#client';
import { SessionlogModule } from '../../../libs/client/src/nest';
import { OPERATIONS } from '../../../libs/client/src/transport/operations';
import { newTenant, sharedStack } from '../../support';

const note = { type: 'note', data: 'secret' };
const opened = [];
let token, nats;

async function open(user) {
  opened.push(await connect(user));
  return opened.at(-1);
}

async function send(operation, data) {
  const pattern = `sessionlog.v1.${operation}`;
  const reply = (await nats.request(pattern, JSON.stringify({ id: '7', pattern, data }), { timeout: 30_000 })).json();
  expect(reply).toMatchObject({ id: '7', isDisposed: true });
  return reply.response;
}

beforeAll(async () => (nats = await open(sharedStack().connection.nats)));
beforeEach(async () => {
  token = await sharedStack().token({ tenant: newTenant(), principal: 'ada', scope: 'read write bindings admin feed' });
});
afterAll(() => Promise.all(opened.map((connection) => connection.close())));

describe('two callers', () => {
  let first, second;
  beforeAll(async () => {
    first = await sharedStack().addCaller(`first-${randomUUID().slice(0, 8)}`);
    second = await sharedStack().addCaller(`second-${randomUUID().slice(0, 8)}`);
  });

  it("are refused the log, and each other's requests and replies", async () => {
    for (const [user, other] of [
      [first, second],
      [second, first],
    ]) {
      const connection = await open(user);
      const subjects = ['>', 'sessionlog.>', 'sessionlog.v1.>', 'sessionlog.v1.events.append', '_INBOX.>', '*.*.*'];
      subjects.push(`${other.inboxPrefix}.>`);
      const heard = [];
      for (const subject of subjects) {
        connection.subscribe(subject, { callback: (error, message) => heard.push(error?.code ?? message.subject) });
      }
      await connection.flush();

      const client = new SessionlogClient({ nats: await open(other), token });
      await client.append('main', note);
      expect((await client.read('main')).events.at(-1)).toMatchObject(note);
      await connection.flush();
      expect(heard).toEqual(subjects.map(() => 'PERMISSIONS_VIOLATION'));
    }
  });

  it.each(['$JS.API.STREAM.NAMES', 'sessionlog.log.0.a.b.c', '$KV.any.key'])(
    'cannot publish to %s',
    async (subject) => {
      const connection = await open(first);
      await expect(connection.request(subject, '{}', { timeout: 30_000 })).rejects.toMatchObject({
        code: 'PERMISSIONS_VIOLATION',
      });
    },
  );

  it('are told when they forget their inbox prefix', async () => {
    const client = new SessionlogClient({ nats: await open({ ...first, inboxPrefix: undefined }), token });
    await expect(client.getPolicy()).rejects.toThrow('inboxPrefix');
  });
});

describe.each(Object.keys(OPERATIONS))('%s', (operation) => {
  it('answers a payload of the wrong shape', async () => {
    for (const data of [null, undefined, 42, 'text', [], true, { token, ref: 42 }, { token, ref: 'a', misspelt: 1 }]) {
      const refused = { ok: false, error: { code: 'INVALID_REQUEST', status: 400, retryable: false } };
      expect({ data, ...(await send(operation, data)) }).toMatchObject(refused);
    }
  });

  it('checks the token itself', async () => {
    for (const data of [{ ref: 'main' }, { ref: 'main', token: `${token.slice(0, -8)}AAAAAAAA` }]) {
      expect(await send(operation, data)).toMatchObject({ ok: false, error: { code: 'UNAUTHENTICATED' } });
    }
  });
});

it('stores, resolves and clears a binding', async () => {
  const client = new SessionlogClient({ nats, token });
  const { lease } = await client.acquireLease('main', { holder: 'runner' });
  await client.putBinding('main', 'p', { provider_session_id: 's', system_prompt_hash: 'a' }, { lease });
  const decision = { decision: 'reuse', provider_session_id: 's', drift: ['system_prompt'] };
  expect(await client.resolveBinding('main', 'p', { system_prompt_hash: 'b' })).toEqual(decision);
  await client.clearBinding('main', 'p');
  expect(await client.resolveBinding('main', 'p', {})).toEqual({ decision: 'none' });
});

it('gives a read token the frames that it would get over HTTP', async () => {
  const client = new SessionlogClient({ nats, token });
  const { lease } = await client.acquireLease('main', { holder: 'runner' });
  await client.append('main', note, { lease });
  const reader = new SessionlogClient({ nats, token: (await client.createReadToken('main')).token });

  const seen = [];
  for await (const frame of reader.frames('main')) if (seen.push(frame) === 3) break;
  expect(seen).toMatchObject([{ event: note }, { lease: { holder: 'runner' } }, { kind: 'caught_up' }]);
});

it('serves a plain NestJS ClientProxy', async () => {
  const proxy = ClientProxyFactory.create({ transport: Transport.NATS, options: sharedStack().connection.nats });
  opened.push(proxy);
  const call = (operation, fields) => firstValueFrom(proxy.send(`sessionlog.v1.${operation}`, { token, ...fields }));

  const append = { ref: 'main', events: [note], idempotency_key: 'k' };
  expect(await call('events.append', append)).toMatchObject({ ok: true, data: { last_seq: 1, replayed: false } });
  expect(await call('events.append', append)).toMatchObject({ ok: true, data: { last_seq: 1, replayed: true } });
  expect(await call('events.read', { ref: 'main', limit: 1 })).toMatchObject({ ok: true, data: { events: [note] } });
  expect(await call('session.get', { ref: 'other' })).toMatchObject({ ok: false, error: { code: 'NOT_FOUND' } });
});

describe('SessionlogModule', () => {
  const start = (module) => NestFactory.createApplicationContext(module, { logger: false, abortOnError: false });

  it('injects a client over NATS, and disconnects at shutdown', async () => {
    const app = await start(
      SessionlogModule.register({ nats: sharedStack().connection.nats, token, retry: { attempts: 1 } }),
    );
    const client = app.get(SessionlogClient);
    expect(await client.append('main', note)).toMatchObject({ last_seq: 1 });
    await app.close();
    await expect(client.read('main')).rejects.toThrow('CONNECTION_CLOSED');
  });

  it('takes its options from a factory, and may be global', async () => {
    class Consumer {}
    const feature = {
      module: Consumer,
      providers: [{ provide: 'log', inject: [SessionlogClient], useFactory: (log) => log }],
    };
    const useFactory = async () => ({ url: sharedStack().url, token });
    const imports = [SessionlogModule.registerAsync({ isGlobal: true, useFactory }), feature];
    const app = await start({ module: class Root {}, imports });
    expect(await app.get('log').append('main', note)).toMatchObject({ last_seq: 1 });
    await app.close();
  });
});
