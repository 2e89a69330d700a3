import 'reflect-metadata';
import { problemFor } from '#contracts';
import { NatsServer } from './nats-server';

it('answers with a problem when its answer cannot be sent', async () => {
  const admission = { succeeded: jest.fn(), failed: (_, error) => problemFor(error, true) };
  const server = new NatsServer('replay', null, admission as never, null);
  server.addHandler('list', async () => 'x'.repeat(2000), false, { operation: 'sessions.list' });

  const reply = await new Promise((resolve) => {
    const respond = (bytes: Buffer) => {
      if (bytes.length > 1000) throw new Error('MAX_PAYLOAD_EXCEEDED');
      resolve(JSON.parse(bytes.toString()));
    };
    void server.handleMessage('list', { data: Buffer.from('{"id":"1","data":{}}'), respond } as never);
  });
  expect(reply).toMatchObject({ id: '1', response: { ok: false, error: { code: 'UNAVAILABLE' } } });
});
