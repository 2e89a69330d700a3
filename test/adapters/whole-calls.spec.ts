import { Agent, MemorySession, Runner } from '@openai/agents-core';
import { assistantMessage, ScriptedModel } from '@openai/agents-core/testing';
import { emptyCheckpoint } from '@langchain/langgraph-checkpoint';
import { SessionlogSessionStore } from '@sessionlog/client/claude-agent-sdk';
import { SessionlogSaver } from '@sessionlog/client/langgraph';
import { SessionlogEventStore } from '@sessionlog/client/mcp';
import { SessionlogSession } from '@sessionlog/client/openai-agents';
import { chatGraph, say, textsOf, thread } from './support/conversation';
import { eventsOf, newClient, prune } from './support/tenant';

const said = (content) => ({ role: 'user', content });
const words = (word, length) => Array.from({ length }, (_, n) => `${word}${n}`);

/** Each adapter, as a list of words to which one call adds any number. */
const adapters = {
  LangGraph(client, id = 's') {
    const saver = new SessionlogSaver({ client });
    const config = { configurable: { thread_id: id } };
    const read = async () => (await saver.get(config))?.channel_values.messages.map(({ content }) => content) ?? [];
    async function add(more) {
      const messages = [...(await read()), ...more].map(said);
      const versions = { messages: saver.getNextVersion(undefined) };
      await saver.put(
        config,
        { ...emptyCheckpoint(), channel_values: { messages }, channel_versions: versions },
        {},
        versions,
      );
    }
    return { add, read, remove: () => saver.deleteThread(id) };
  },
  'Claude Agent SDK'(client, sessionId = 's') {
    const store = new SessionlogSessionStore({ client });
    const key = { projectKey: 'p', sessionId };
    return {
      add: (more) =>
        store.append(
          key,
          more.map((uuid) => ({ type: 'user', uuid, message: said(uuid) })),
        ),
      read: async () => (await store.load(key))?.map(({ uuid }) => uuid) ?? [],
      remove: () => store.delete(key),
    };
  },
  'OpenAI Agents'(client, sessionId = 's') {
    const session = new SessionlogSession({ client, sessionId });
    return {
      add: (more) => session.addItems(more.map(said)),
      read: async (limit) => (await session.getItems(limit)).map(({ content }) => content),
      remove: () => session.clearSession(),
    };
  },
  MCP(client, sessionId = 's') {
    const store = new SessionlogEventStore({ client, sessionId });
    return {
      add: ([word]) => store.storeEvent(word, {}),
      read: async () => (await eventsOf(client, store.ref)).map(({ id }) => id),
      remove: () => store.delete(),
    };
  },
};

let client, connect;
beforeEach(async () => ({ client, connect } = await newClient()));

/** A client that calls `before` with the number of each append. */
function intercepting(before) {
  let appends = 0;
  async function through(url, init) {
    if (init.method === 'POST') await before(++appends);
    return fetch(url, init);
  }
  return connect({ fetch: through, retry: { attempts: 1 } });
}
const downAfter = (appends) => intercepting((n) => n > appends && Promise.reject(new TypeError('fetch failed')));

describe.each(Object.entries(adapters).slice(0, 3))('%s', (_, open) => {
  it('shows nothing of a long call that broke off, and all of it once it is repeated', async () => {
    const [log, many] = [open(client), words('w', 1_001)];
    await log.add(['old']);
    await expect(open(downAfter(1)).add(many)).rejects.toMatchObject({ code: 'UNAVAILABLE' });
    expect([await log.read(), await log.read(5)]).toEqual([['old'], ['old']]);

    await log.add(['next']);
    await log.add(many);
    expect(await open(connect()).read()).toEqual(['old', 'next', ...many]);
  });
});

it.each(['Claude Agent SDK', 'OpenAI Agents'])(
  '%s keeps a long call in one piece when another gets in between',
  async (name) => {
    const [open, many] = [adapters[name], words('w', 1_001)];
    await open(intercepting((n) => n === 2 && open(client).add(['between']))).add(many);
    expect(await open(client).read()).toEqual(['between', ...many]);
  },
);

it('stores a long Claude batch once when two processes send it at the same time', async () => {
  const [open, many] = [adapters['Claude Agent SDK'], words('w', 1_001)];
  await Promise.all([1, 2].map(() => open(connect()).add(many)));
  expect(await open(client).read()).toEqual(many);
});

it('fails a LangGraph run that meets an outage, and resumes it from what was stored', async () => {
  const open = (through) => chatGraph(new SessionlogSaver({ client: through }));
  await expect(say(open(downAfter(2)), 'one')).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  expect(textsOf(await open(client).invoke(null, thread))).toEqual(['one', 're one']);
});

it('fails a long call whose session is cleared under it', async () => {
  const open = adapters['OpenAI Agents'];
  const unlucky = open(intercepting((n) => n === 2 && open(client).remove()));
  await expect(unlucky.add(words('w', 1_001))).rejects.toMatchObject({ fault: 'changed' });
  expect(await open(client).read()).toEqual([]);
});

it('fails the calls that wait behind an outage at once, and tries the next', async () => {
  let appends;
  const log = adapters['OpenAI Agents'](
    intercepting((n) => (appends = n) === 1 && Promise.reject(new TypeError('fetch failed'))),
  );
  const outcomes = await Promise.allSettled(['a', 'b', 'c'].map((word) => log.add([word])));
  expect([outcomes.map(({ reason }) => reason.code), appends]).toEqual([Array(3).fill('UNAVAILABLE'), 1]);
  await log.add(['d']);
  expect(await log.read()).toEqual(['d']);
});

it("keeps a LangGraph task's writes that are too large for one event, all or none", async () => {
  const saver = new SessionlogSaver({ client });
  const config = await saver.put({ configurable: { thread_id: 't' } }, emptyCheckpoint(), {}, {});
  const large = 'x'.repeat(23_000_000);
  await saver.putWrites(
    config,
    [
      ['small', 1],
      ['large', large],
    ],
    'task',
  );
  expect((await saver.getTuple(config)).pendingWrites.map(([, , value]) => value === large || value)).toEqual([
    1,
    true,
  ]);

  const [, second] = await eventsOf(client, 'langgraph/t', { type: 'langgraph.writes', largeData: false });
  await client.redact('langgraph/t', [second.seq]);
  expect((await saver.getTuple(config)).pendingWrites).toEqual([]);
});

describe("OpenAI's compaction", () => {
  const compaction = { type: 'compaction', id: 'k1', encrypted_content: 'summary' };
  const open = (through = client) => new SessionlogSession({ client: through, sessionId: 's' });
  const run = (session, ...output) =>
    new Runner({ tracingDisabled: true }).run(new Agent({ name: 'Clerk', model: new ScriptedModel([output]) }), 'Hi', {
      session,
    });

  it('leaves the old history if its one write fails, and else what MemorySession has', async () => {
    const memory = new MemorySession();
    for (const session of [open(), memory]) await run(session, assistantMessage('Noted.'));
    await expect(run(open(downAfter(0)), compaction, assistantMessage('Go on.'))).rejects.toThrow('fetch failed');
    expect(await open().getItems()).toEqual(await memory.getItems());

    for (const session of [open(downAfter(1)), memory]) await run(session, compaction, assistantMessage('Go on.'));
    const items = await memory.getItems();
    expect([items[0], await open().getItems(), await open().getItems(9)]).toEqual([compaction, items, items]);
    expect([await open().popItem(), await open().popItem(), await open().popItem()]).toEqual([
      items[1],
      compaction,
      undefined,
    ]);
  });

  it('needs neither what came before it, nor the data of its tombstone', async () => {
    await open().addItems([said('pruned')]);
    await prune(client, 'openai/s');
    await open().addItems([said('replaced')]);
    await open().replaceHistoryWithCompaction([compaction]);
    await client.redact('openai/s', [3]);
    expect([await open().getItems(), await open().getItems(2)]).toEqual([[compaction], [compaction]]);
  });
});

describe.each(Object.entries(adapters))('a delete or a clear of %s', (name, open) => {
  const decoding = (url, init) => fetch(url.replaceAll('%2F', '/'), init);
  const answering = (body, status) => (url, init) =>
    init.method === 'GET' ? fetch(url, init) : Promise.resolve(Response.json(body, { status }));

  it.each([
    ['decodes %2F', decoding, 'BAD_RESPONSE'],
    ['answers 200 by itself', answering({ ok: true }, 200), 'BAD_RESPONSE'],
    ['answers NOT_FOUND by itself', answering({ code: 'NOT_FOUND', detail: 'No such route.' }, 404), 'NOT_FOUND'],
  ])('throws behind a proxy that %s', async (_, proxy, code) => {
    await open(client).add(['kept']);
    await expect(open(connect({ fetch: proxy })).remove()).rejects.toMatchObject({ code });
    expect(await open(client).read()).toEqual(['kept']);
  });

  it('does not reach another session when a proxy resolves the dots of an id', async () => {
    const other = name === 'Claude Agent SDK' ? '../../../other' : '../other';
    await client.append('other', { type: 'note', data: 1 });
    await expect(open(connect({ fetch: decoding }), other).remove()).rejects.toMatchObject({ code: 'BAD_RESPONSE' });
    expect(await eventsOf(client, 'other')).toHaveLength(1);
  });

  it('succeeds if there is nothing to remove', () => expect(open(client).remove()).resolves.toBeUndefined());
});
