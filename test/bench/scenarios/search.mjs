import { ok } from 'node:assert';
import { Corpus, QUERIES, SESSION_MESSAGES } from '../load/corpus.mjs';
import { closedLoop, forAll, latencies, timed } from '../load/measure.mjs';
import { PRINCIPALS, SEARCH_HITS } from '../systems/sessionlog.mjs';
import { alternate } from './compared.mjs';
import { twoSizes } from './scaling.mjs';

const SEARCHERS = 8;
const KINDS = ['owner', 'admin'].flatMap((who) => Object.keys(QUERIES).map((kind) => ({ who, kind })));

/** In two deployments, one tenant's messages, which its 64 principals and its admin search, and a worker reads from the feed. */
export async function measureSearch(plan) {
  const { searchedMessages, messageWords, queriesOfAKind, feedChanges, rounds, seconds, record } = plan;
  await twoSizes(async (sides) => {
    for (const side of sides) {
      side.messages = (searchedMessages / 10) * side.times;
      side.name = side.times === 1 ? 'a_tenth' : 'all';
      side.corpus = new Corpus(side.messages, messageWords);
      record(`indexing_${side.name}`, await fill(side, plan.messagesARequest));
      for (const kind of KINDS) await search(side, kind, 0, { counted: true });
    }
    await alternate(sides, rounds, async (side) => record(`searches_among_${side.name}`, await mix(side, seconds)));

    const [small, large] = sides;
    for (const { who, kind } of KINDS) {
      const tookMs = [];
      let hits = 0;
      for (let n = 0; n < queriesOfAKind; n++) {
        const askedAt = performance.now();
        hits += await search(large, { who, kind }, n);
        tookMs.push(performance.now() - askedAt);
      }
      record(`search_${kind}_as_${who}`, { ...latencies(tookMs), hits: hits / queriesOfAKind });
    }
    record('feed', await readFeed(feedChanges < large.messages ? small : large));
  });
}

/** Through the API, so that the index is as traffic leaves it. */
async function fill({ system, client, corpus, messages }, batch) {
  const figures = await timed(system, async () => {
    for (let sent = 0; sent < SESSION_MESSAGES; sent += batch) {
      await forAll(corpus.sessions, 4, (session) => {
        const events = Array.from({ length: Math.min(batch, SESSION_MESSAGES - sent) }, (_, index) => ({
          type: 'message',
          data: { content: corpus.text(session.name, sent + index + 1) },
        }));
        return client.send(system.call(session, 'POST', '/events', { events }));
      });
    }
    await system.settleAll();
    return { units: messages };
  });
  // Autovacuum would do this during one side's measurement.
  await system.database.query('VACUUM ANALYZE');
  const { rows } = await system.database.query("SELECT pg_total_relation_size('message_texts') AS bytes");
  return { ...figures, bytes_each: rows[0].bytes / messages };
}

/** Asks the nth query of a kind, checks the answer, and returns its number of hits. */
async function search({ system, client, corpus }, { who, kind }, n, { counted = false } = {}) {
  const [query, owner] = [QUERIES[kind](n), who === 'owner' ? { index: n % PRINCIPALS } : null];
  const { hits, stale } = await client.json(system.search(owner, query.q));
  ok(!stale, 'The index is behind.');
  corpus.checkHits(query, hits);
  if (counted) {
    const searched = corpus.sessions.filter(({ index }) => !owner || index % PRINCIPALS === owner.index);
    corpus.checkCount(query, hits, searched, SEARCH_HITS);
  }
  return hits.length;
}

/** Every kind of query in turn. The unit is one search. */
function mix(side, seconds) {
  let turn = 0;
  return closedLoop(side.system, {
    workers: SEARCHERS,
    seconds,
    async step() {
      const taken = turn++;
      await search(side, KINDS[taken % KINDS.length], Math.floor(taken / KINDS.length) % 100);
      return 1;
    },
  });
}

function readFeed({ system, client, messages }) {
  return timed(system, async () => {
    const lastSeqs = new Map();
    let units = 0;
    for (let page; page?.has_more !== false; units += page.changes.length) {
      page = await client.json(system.feed(page?.next_cursor));
      for (const { ref, event } of page.changes) {
        ok(event.seq === (lastSeqs.get(ref) ?? 0) + 1, 'The feed skipped or repeated an event.');
        lastSeqs.set(ref, event.seq);
      }
    }
    ok(units === messages, `The feed had ${units} of ${messages} changes.`);
    return { units };
  });
}
