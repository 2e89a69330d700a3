import { join } from 'node:path';
import { scratchDir, startNode } from './processes.mjs';

const JSON_MODE = { 'content-type': 'application/json' };

/** That project's Node development server, not its much faster one in Rust. On files, in its JSON mode, where each item of an array is one message. */
export async function startDurableStreams() {
  const dir = scratchDir();
  const program = join(import.meta.dirname, '../peers/durable-streams.mjs');
  const server = await startNode([program, dir.path], /listening at (\S+)\n/);

  return {
    url: server.match[1],
    pids: [server.pid],
    create: ({ name }) => ({ method: 'PUT', path: `/${name}`, headers: JSON_MODE }),
    append: ({ name }, texts) => ({ method: 'POST', path: `/${name}`, headers: JSON_MODE, body: `[${texts}]` }),
    follow: ({ name }) => ({ method: 'GET', path: `/${name}?offset=-1&live=sse` }),
    readAll: async (client, { name }) =>
      JSON.parse((await client.send({ method: 'GET', path: `/${name}?offset=-1` })).body()),
    async stop() {
      await server.stop();
      dir.remove();
    },
  };
}
