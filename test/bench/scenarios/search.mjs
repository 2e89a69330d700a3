import { newSessions } from '../load/events.mjs';
import { forAll, latencies, until } from '../load/measure.mjs';
import { startSessionlog } from '../systems/sessionlog.mjs';
import { using, withClient } from './compared.mjs';

const [SESSION_MESSAGES, MESSAGE_WORDS, VOCABULARY] = [250, 30, 50_000];
const ROUNDS = 100;

/** The nth most common word. */
const wordOf = (rank) => `w${rank.toString(36)}x`;

/** The first four are in about 85%, 2%, 0.3% and 0.01% of the messages. */
const QUERIES = {
  common: () => wordOf(1),
  middling: (round) => wordOf(100 + round),
  uncommon: (round) => wordOf(1000 + round),
  rare: (round) => wordOf(30_000 + round),
  two_words: (round) => `${wordOf(1)} ${wordOf(100 + round)}`,
  phrase: (round) => `"${wordOf(1)} ${wordOf(10 + round)}"`,
  prefix: (round) => `${wordOf(2000 + 36 * round).slice(0, -2)}*`,
};

/** One tenant's messages, which its 64 principals and its admin search, and a worker then reads from the feed. */
export async function measureSearch({ searchedMessages, record }) {
  await using(await startSessionlog(), (system) =>
    withClient(system, async (client) => {
      const get = async (request) => JSON.parse((await client.send(request)).body());
      const sessions = newSessions(searchedMessages / SESSION_MESSAGES);
      const startedAt = performance.now();
      await fill(system, client, sessions);
      await until(async () => !(await get(system.search(null, 'none'))).stale, 'the index', 900_000);
      const seconds = (performance.now() - startedAt) / 1000;
      const { rows } = await system.database.query("SELECT pg_total_relation_size('message_texts') AS bytes");
      record('indexing', { per_second: searchedMessages / seconds, bytes_each: rows[0].bytes / searchedMessages });

      for (const who of ['owner', 'admin']) {
        for (const [name, queryOf] of Object.entries(QUERIES)) {
          const tookMs = [];
          let hits = 0;
          for (let round = 0; round < ROUNDS; round++) {
            const askedAt = performance.now();
            hits += (await get(system.search(who === 'owner' ? sessions[round] : null, queryOf(round)))).hits.length;
            tookMs.push(performance.now() - askedAt);
          }
          if (hits === 0) throw new Error(`The ${who} found nothing for ${name}.`);
          record(`search_${name}_as_${who}`, { ...latencies(tookMs), hits: hits / ROUNDS });
        }
      }
      await readFeed(system, get, searchedMessages, record);
    }),
  );
}

/** Words follow Zipf's law, as in a natural language. */
async function fill(system, client, sessions) {
  let seed = 1;
  const word = () => wordOf(Math.floor(VOCABULARY ** ((seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647)));
  const message = () => ({ type: 'message', data: { content: Array.from({ length: MESSAGE_WORDS }, word).join(' ') } });
  for (let sent = 0; sent < SESSION_MESSAGES; sent += 50) {
    await forAll(sessions, 4, (session) =>
      client.send(system.call(session, 'POST', '/events', { events: Array.from({ length: 50 }, message) })),
    );
  }
}

async function readFeed(system, get, expected, record) {
  const startedAt = performance.now();
  let changes = 0;
  for (let page; page?.has_more !== false; changes += page.changes.length)
    page = await get(system.feed(page?.next_cursor));
  if (changes !== expected) throw new Error(`The feed had ${changes} of ${expected} changes.`);
  record('feed', { per_second: changes / ((performance.now() - startedAt) / 1000) });
}
