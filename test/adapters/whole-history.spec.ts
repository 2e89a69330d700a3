import { emptyCheckpoint } from '@langchain/langgraph-checkpoint';
import { SessionlogSessionStore } from '@sessionlog/client/claude-agent-sdk';
import { SessionlogSaver } from '@sessionlog/client/langgraph';
import { SessionlogSession } from '@sessionlog/client/openai-agents';
import { connect as connectNats } from 'nats';
import { sharedStack } from '../support';
import { collect, hide, keepForEver, newClient, prune, resetByTimer } from './support/tenant';

/** The three adapters that hold a whole conversation, each as a list of words. */
const adapters = {
  LangGraph(options) {
    const saver = new SessionlogSaver(options);
    const thread = { configurable: { thread_id: 's' } };
    return {
      ref: 'langgraph/s',
      add: (word) => saver.put(thread, emptyCheckpoint(), { word }, {}),
      async read() {
        const latest = await saver.getTuple(thread);
        return latest ? (await collect(saver.list(thread))).map(({ metadata }) => metadata.word).reverse() : [];
      },
      startAgain: () => saver.deleteThread('s'),
    };
  },
  'Claude Agent SDK'(options) {
    const store = new SessionlogSessionStore(options);
    const key = { projectKey: 'p', sessionId: 's' };
    return {
      ref: 'claude/p/main/s',
      add: (word) => store.append(key, [{ type: 'user', uuid: word }]),
      read: async () => (await store.load(key))?.map(({ uuid }) => uuid) ?? [],
      startAgain: () => store.delete(key),
    };
  },
  'OpenAI Agents'(options) {
    const session = new SessionlogSession({ ...options, sessionId: 's' });
    return {
      ref: 'openai/s',
      add: (word) => session.addItems([{ role: 'user', content: word }]),
      read: async () => (await session.getItems()).map(({ content }) => content),
      startAgain: () => session.clearSession(),
    };
  },
};

describe.each(Object.entries(adapters))('%s', (_, open) => {
  let client, connect, tenant, log;
  const fails = (fault, reader = log) => expect(reader.read()).rejects.toMatchObject({ name: 'HistoryError', fault });

  // Each test starts with one word that is stored and cached.
  beforeEach(async () => {
    ({ client, connect, tenant } = await newClient());
    log = open({ client });
    expect(await log.read()).toEqual([]);
    await log.add('old');
    expect(await log.read()).toEqual(['old']);
  });

  it('creates sessions that no timer resets, unless told otherwise', async () => {
    expect(await client.getSession(log.ref)).toMatchObject({ reset: { mode: 'none' }, expires_at: null });

    const create = { reset: { mode: 'daily' }, labels: { app: 'shop' } };
    await open({ client, principal: 'ann', create }).add('hers');
    expect(await client.getSession(log.ref, { principal: 'ann' })).toMatchObject(create);
    expect(await log.read()).toEqual(['old']);
  });

  it('throws on aged_out and partial history, goes on storing, and can start again', async () => {
    await prune(client, log.ref);
    await fails('aged_out');
    await log.add('new');
    await fails('partial');
    await fails('partial', open({ client: connect() }));

    await log.startAgain();
    await log.add('fresh');
    expect(await log.read()).toEqual(['fresh']);
  });

  it('has everything again when a shortened window is put back in time', async () => {
    await hide(client, log.ref);
    await fails('aged_out');
    await log.add('new');
    await keepForEver(client, log.ref);
    expect(await log.read()).toEqual(['old', 'new']);
  });

  it('throws when the start of the history is unknown', async () => {
    const joined = open({ client, principal: 'ann', create: { start_known: false } });
    await joined.add('middle');
    await fails('partial', joined);
  });

  it('throws once a timed reset has cut the history, and can start again', async () => {
    await resetByTimer(client, log.ref);
    await fails('timed_reset');
    await log.add('new');
    await fails('timed_reset');

    await log.startAgain();
    expect(await log.read()).toEqual([]);
  });

  it('still throws when retention has removed the record of the timed reset', async () => {
    await resetByTimer(client, log.ref);
    await client.putSession(log.ref, { reset: { mode: 'none' } });
    await prune(client, log.ref);
    await log.add('new');
    await fails('timed_reset');
  });

  it('is whole after a manual reset, also once retention has removed what came before', async () => {
    await client.putSession(log.ref, { reset: { mode: 'daily' } });
    await client.reset(log.ref);
    await prune(client, log.ref);
    await log.add('new');
    expect(await log.read()).toEqual(['new']);
  });

  it.each([false, true])('is empty after a delete with forget=%s, cached or not', async (forget) => {
    await client.erase(log.ref, { forget });
    expect(await open({ client: connect() }).read()).toEqual([]);
    await open({ client: connect() }).add('new');
    expect(await log.read()).toEqual(['new']);
  });

  it('throws, and serves no cached copy, while sessionlog cannot be read', async () => {
    let isDown = false;
    const flaky = (url, init) => (isDown ? Promise.resolve(new Response('', { status: 503 })) : fetch(url, init));
    const reader = open({ client: connect({ fetch: flaky, retry: { attempts: 1 } }) });
    await reader.read();
    isDown = true;
    await expect(reader.read()).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  });

  it('never gives one principal what was cached for another', async () => {
    let principal = 'ann';
    const getToken = () => sharedStack().token({ tenant, principal });
    const shared = open({ client: connect({ token: undefined, getToken }) });
    await shared.add('hers');
    expect(await shared.read()).toEqual(['hers']);
    principal = 'bob';
    expect(await shared.read()).toEqual([]);
  });

  it('works over NATS', async () => {
    const nats = await connectNats(sharedStack().connection.nats);
    try {
      const overNats = open({ client: connect({ url: undefined, nats }) });
      await overNats.add('new');
      expect(await overNats.read()).toEqual(['old', 'new']);
    } finally {
      await nats.close();
    }
  });
});

describe('a history of several pages', () => {
  const items = Array.from({ length: 501 }, (_, n) => ({ role: 'user', content: `${n}` }));
  let client, connect, session;

  /** A session with a cold cache, whose first page `intercept` may replace. */
  function reader(intercept) {
    const intercepts = [intercept];
    const through = async (url, init) => (intercepts.pop() ?? ((response) => response))(await fetch(url, init));
    return new SessionlogSession({ client: connect({ fetch: through }), sessionId: 's' });
  }

  beforeEach(async () => {
    ({ client, connect } = await newClient());
    session = new SessionlogSession({ client, sessionId: 's' });
    await session.addItems(items);
  });

  it('has changed if it is deleted between two of them', async () => {
    const unlucky = reader((response) => client.erase(session.ref, { forget: true }).then(() => response));
    await expect(unlucky.getItems()).rejects.toMatchObject({ name: 'HistoryError', fault: 'changed' });
    expect(await unlucky.getItems()).toEqual([]);
  });

  it('has changed if a longer window brings back what the first one left out', async () => {
    const unlucky = reader(async (response) => {
      const page = await response.json();
      const hidden = { availability: 'partial', missing: { from_seq: 1, to_seq: 1 }, events: page.events.slice(1) };
      return Response.json({ ...page, ...hidden });
    });
    await expect(unlucky.getItems()).rejects.toMatchObject({ name: 'HistoryError', fault: 'changed' });
    expect(await unlucky.getItems()).toEqual(items);
  });
});
