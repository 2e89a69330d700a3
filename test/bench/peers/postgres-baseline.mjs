// What a team would write instead: one statement for each append, one row for each event, and no access checks.
import Fastify from 'fastify';
import pg from 'pg';
import { serveChats } from './chat-tables.mjs';

const pool = new pg.Pool({ connectionString: process.argv[2], max: 16 });
await pool.query(`
  CREATE TABLE sessions (ref text PRIMARY KEY, last_seq integer NOT NULL);
  CREATE TABLE events (
    ref text, seq integer, at timestamptz NOT NULL DEFAULT now(), type text NOT NULL, data text NOT NULL,
    PRIMARY KEY (ref, seq)
  )`);

const APPEND = `
  WITH session AS (
    INSERT INTO sessions VALUES ($1, $2)
    ON CONFLICT (ref) DO UPDATE SET last_seq = sessions.last_seq + $2 RETURNING last_seq
  ), stored AS (
    INSERT INTO events (ref, seq, type, data)
    SELECT $1, last_seq - $2 + n, type, data
    FROM session, unnest($3::text[], $4::text[]) WITH ORDINALITY AS given(type, data, n)
  )
  SELECT last_seq FROM session`;

const PAGE = 'SELECT seq, to_json(at)::text, type, data FROM events WHERE ref = $1 AND seq > $2 ORDER BY seq LIMIT $3';

const app = Fastify();
const say = await serveChats(app, pool);

app.post('/v1/sessions/:ref/events', async (request) => ({ last_seq: await say(request, request.body.events[0]) }));

app.post('/sessions/:ref/events', async ({ params, body: { events } }) => {
  const values = [
    params.ref,
    events.length,
    events.map(({ type }) => type),
    events.map(({ data }) => JSON.stringify(data)),
  ];
  return (await pool.query({ name: 'append', text: APPEND, values })).rows[0];
});

app.get('/sessions/:ref/events', async ({ params, query }, reply) => {
  const [after, limit] = [Number(query.after || 0), Number(query.limit)];
  const { rows } = await pool.query({
    name: 'page',
    text: PAGE,
    values: [params.ref, after, limit + 1],
    rowMode: 'array',
  });
  const page = rows.slice(0, limit);
  // The stored JSON is spliced in, not parsed and written again.
  const events = page.map(
    ([seq, at, type, data]) => `{"seq":${seq},"at":${at},"type":${JSON.stringify(type)},"data":${data}}`,
  );
  reply.type('application/json');
  return `{"events":[${events}],"next_cursor":"${page.at(-1)?.[0] ?? after}","has_more":${rows.length > limit}}`;
});

console.log(`listening at ${await app.listen({ port: 0, host: '127.0.0.1' })}`);
