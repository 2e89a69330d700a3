// Chats as a team would keep them: a row for each message, and one for each chat, which has its preview.
const TABLES = `
  CREATE TABLE chats (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, owner text NOT NULL, ref text NOT NULL, title text,
    last_seq integer NOT NULL, last_at timestamptz NOT NULL, last_role text NOT NULL, preview text NOT NULL,
    UNIQUE (owner, ref)
  );
  CREATE INDEX ON chats (owner, last_at DESC);
  CREATE TABLE messages (
    chat bigint, seq integer, at timestamptz NOT NULL DEFAULT now(), role text NOT NULL, data text NOT NULL,
    PRIMARY KEY (chat, seq)
  )`;

const SAY = `
  WITH chat AS (
    INSERT INTO chats (owner, ref, last_seq, last_at, last_role, preview) VALUES ($1, $2, 1, now(), $3, left($4, 200))
    ON CONFLICT (owner, ref) DO UPDATE
    SET last_seq = chats.last_seq + 1, last_at = now(), last_role = $3, preview = excluded.preview
    RETURNING id, last_seq
  )
  INSERT INTO messages (chat, seq, role, data) SELECT id, last_seq, $3, $5 FROM chat RETURNING seq`;

const SIDEBAR = `
  SELECT ref, title, last_seq, to_json(last_at) #>> '{}', last_role, preview FROM chats
  WHERE owner = $1 ORDER BY last_at DESC LIMIT $2`;

const LATEST = `
  SELECT seq, to_json(at)::text, role, data FROM messages
  WHERE chat = (SELECT id FROM chats WHERE owner = $1 AND ref = $2) ORDER BY seq DESC LIMIT $3`;

/** Adds the routes that read chats, and returns the function that stores a message. */
export async function serveChats(app, pool) {
  await pool.query(TABLES);
  const rowsOf = async (name, text, values) => (await pool.query({ name, text, values, rowMode: 'array' })).rows;

  app.get('/v1/sessions', async ({ headers, query }) => {
    const rows = await rowsOf('sidebar', SIDEBAR, [headers['x-user'], query.limit]);
    return {
      sessions: rows.map(([ref, title, seq, at, role, text]) => ({
        ref,
        title,
        last_message: { seq, at, role, text },
      })),
    };
  });

  app.get('/v1/sessions/:ref/messages', async ({ headers, params, query }, reply) => {
    const rows = await rowsOf('latest', LATEST, [headers['x-user'], params.ref, query.limit]);
    const messages = rows.map(
      ([seq, at, role, data]) => `{"seq":${seq},"at":${at},"role":${JSON.stringify(role)},"data":${data}}`,
    );
    reply.type('application/json');
    return `{"messages":[${messages}],"has_more":${rows.at(-1)?.[0] > 1}}`;
  });

  return async ({ headers, params }, { role, data }) => {
    const [[seq]] = await rowsOf('say', SAY, [headers['x-user'], params.ref, role, data.text, JSON.stringify(data)]);
    return seq;
  };
}
