import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { StreamBuffers } from '#live';
import { Exchange } from './exchange';
import { SseResponse } from './sse-response';

it('a stream gets a comment every 15 seconds', async () => {
  const startMs = Date.now();
  const server = createServer((_, raw) => {
    const response = new SseResponse(
      { raw, hijack: () => undefined, getHeaders: () => ({}) } as never,
      Object.assign(new Exchange({} as never, null, raw), { caller: { shareKey: 'tenant' } }),
      new StreamBuffers(),
    );
    const clock = jest.spyOn(Date, 'now').mockReturnValue(startMs);
    response.start();
    clock.mockRestore();
    for (const ms of [14_999, 15_000, 29_999, 30_000]) {
      response.write(Buffer.from(`${ms}\n`));
      response.tick(startMs + ms);
    }
    response.end(Buffer.alloc(0));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const answer = await fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  const text = await answer.text().finally(() => server.close());

  expect(text).toBe('14999\n15000\n: heartbeat\n\n29999\n30000\n: heartbeat\n\n');
});
