// Streamed answers as a team would build them: chunks and the lease in Redis, and the finished message in Postgres.
import { randomUUID } from 'node:crypto';
import Fastify from 'fastify';
import { Redis } from 'ioredis';
import pg from 'pg';
import { serveChats } from './chat-tables.mjs';

const LEASE_MS = 30_000;
const KEEP_SECONDS = 300;

const [databaseUrl, redisUrl] = process.argv.slice(2);
const redis = new Redis(redisUrl, { enableAutoPipelining: true });
const keysOf = ({ headers, params }) => ['lease', 'frames'].map((kind) => `${kind}:${headers['x-user']}:${params.ref}`);
const refuse = (reply) => reply.code(409).send({ code: 'NOT_THE_HOLDER' });

/** A script, so that checking the lease and acting on it are one step and one command. */
const defineFenced = (name, lua) =>
  redis.defineCommand(name, {
    numberOfKeys: 2,
    lua: `if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end ${lua} return 1`,
  });
defineFenced('addFrame', `redis.call('XADD', KEYS[2], 'MAXLEN', '~', 1000, '*', ARGV[2], ARGV[3])`);
defineFenced('renew', `redis.call('PEXPIRE', KEYS[1], ${LEASE_MS})`);
defineFenced('release', `redis.call('DEL', KEYS[1]) redis.call('EXPIRE', KEYS[2], ${KEEP_SECONDS})`);

const app = Fastify();
const say = await serveChats(app, new pg.Pool({ connectionString: databaseUrl, max: 16 }));

app.post('/v1/sessions/:ref/lease', async (request, reply) => {
  const lease = randomUUID();
  return (await redis.set(keysOf(request)[0], lease, 'PX', LEASE_MS, 'NX')) ? { lease } : refuse(reply);
});

// One entry for a request's chunks, which is cheaper than one for each.
app.post('/v1/sessions/:ref/draft', async (request, reply) => {
  const { lease, first_index, chunks } = request.body;
  const added = await redis.addFrame(...keysOf(request), lease, 'draft', JSON.stringify({ first_index, chunks }));
  return added ? { next_index: first_index + chunks.length } : refuse(reply);
});

app.post('/v1/sessions/:ref/events', async (request, reply) => {
  const { lease, events } = request.body;
  if (!(await redis.renew(...keysOf(request), lease))) return refuse(reply);
  const seq = await say(request, events[0]);
  await redis.addFrame(...keysOf(request), lease, 'message', JSON.stringify({ seq, ...events[0] }));
  return { last_seq: seq };
});

app.post('/v1/sessions/:ref/lease/release', async (request, reply) =>
  (await redis.release(...keysOf(request), request.body.lease)) ? reply.code(204).send() : refuse(reply),
);

// A blocking read needs a connection of its own.
app.get('/v1/sessions/:ref/events', async (request, reply) => {
  const [reader, response] = [redis.duplicate({ enableAutoPipelining: false }), reply.hijack().raw];
  response.on('close', () => reader.disconnect());
  await reader.ping();
  response.writeHead(200, { 'content-type': 'text/event-stream' }).write('event: caught_up\ndata: {}\n\n');
  try {
    for (let after = request.headers['last-event-id'] ?? '0'; ;) {
      const [[, entries]] = await reader.xread('BLOCK', 0, 'STREAMS', keysOf(request)[1], after);
      response.write(entries.map(([id, [name, data]]) => `id: ${id}\nevent: ${name}\ndata: ${data}\n\n`).join(''));
      [after] = entries.at(-1);
    }
  } catch {
    response.destroy();
  }
});

console.log(`listening at ${await app.listen({ port: 0, host: '127.0.0.1' })}`);
