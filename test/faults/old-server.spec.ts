import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { generateKeyring } from '#auth';
import { runCli } from '../support';

/** Says that it is of `version`, and answers pings. The services must refuse it before they ask for anything more. */
async function serverOf(version: string) {
  let heard = '';
  const server = createServer((socket) => {
    socket.write(`INFO ${JSON.stringify({ version, proto: 1, headers: true, max_payload: 8 * 2 ** 20 })}\r\n`);
    socket
      .on('error', () => undefined)
      .on('data', (bytes) => {
        heard += bytes;
        for (const line of bytes.toString().split('\r\n')) if (line === 'PING') socket.write('PONG\r\n');
      });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, heard: () => heard, url: `nats://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

it.each([
  ['2.9.10', '3', /SESSIONLOG_REPLICAS is 3, but nats-server 2\.9\.10 .* Use 2\.12\.0 or later/],
  ['2.10.26', '2', /SESSIONLOG_REPLICAS is 2, but nats-server 2\.10\.26 .* Use 2\.12\.0 or later/],
  ['2.9.9', '1', /2\.9\.10 or later is needed/],
])('refuses to start on nats-server %s with %s replicas, and creates nothing', async (version, replicas, message) => {
  const { server, heard, url } = await serverOf(version);
  const env = {
    SESSIONLOG_NATS_URL: url,
    SESSIONLOG_REPLICAS: replicas,
    SESSIONLOG_KEYS: JSON.stringify(generateKeyring()),
  };
  const ended = await runCli(['serve', 'gateway'], { env }).finally(() => server.close());
  expect(ended).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  expect(heard()).not.toContain('$JS.API');
});
