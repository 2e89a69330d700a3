import 'reflect-metadata';
import { problemFor } from '#contracts';
import { NatsServer } from './nats-server';

it('answers with a problem when its answer cannot be sent', async () => {
  const reply = await new Promise((resolve) => {
    const publish = (_subject: string, bytes: Buffer) => {
      if (bytes.length > 1000) throw new Error('The message is larger than NATS takes.');
      resolve(JSON.parse(bytes.toString()));
    };
    const admission = { succeeded: jest.fn(), failed: (_, error) => problemFor(error, true) };
    const server = new NatsServer('replay', { publish } as never, admission as never, null);
    server.addHandler('list', async () => 'x'.repeat(2000), false, { operation: 'sessions.list' });
    void server.handleMessage('list', { data: Buffer.from('{"id":"1","data":{}}'), reply: 'inbox' } as never);
  });
  expect(reply).toMatchObject({ id: '1', response: { ok: false, error: { code: 'UNAVAILABLE' } } });
});
