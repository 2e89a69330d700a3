import * as sdk from '@anthropic-ai/claude-agent-sdk';
import { runSessionStoreConformance } from '@anthropic-ai/claude-agent-sdk/testing';
import { SessionlogSessionStore } from '@sessionlog/client/claude-agent-sdk';
import { randomUUID } from 'node:crypto';
import { eventsOf, metered, newClient, sizeOf } from './support/tenant';

const key = { projectKey: '-srv-shop', sessionId: randomUUID() };
const title = (customTitle) => ({ type: 'custom-title', customTitle });

function turn(prompt, answer = 'Done.', parentUuid = null) {
  const shared = { sessionId: key.sessionId, cwd: '/srv/shop', timestamp: '2025-01-01T00:00:00.000Z' };
  const user = { ...shared, type: 'user', uuid: randomUUID(), parentUuid, message: { role: 'user', content: prompt } };
  const message = { role: 'assistant', content: [{ type: 'text', text: answer }] };
  return [user, { ...shared, type: 'assistant', uuid: randomUUID(), parentUuid: user.uuid, message }];
}

let client, connect, store;
beforeEach(async () => {
  ({ client, connect } = await newClient());
  store = new SessionlogSessionStore({ client });
});

describe('conformance', () => runSessionStoreConformance(() => store, { test }));

it("serves the SDK's own functions that read, rename, fork and delete sessions", async () => {
  const options = { sessionStore: store, dir: '/srv/shop' };
  const entries = turn('Fix the cart');
  await store.append(key, entries);
  await store.append({ ...key, subpath: 'subagents/agent-a1' }, turn('Find the bug'));
  await sdk.renameSession(key.sessionId, 'Cart', options);

  expect(await sdk.listSessions(options)).toMatchObject([{ summary: 'Cart', firstPrompt: 'Fix the cart' }]);
  expect(await sdk.getSessionMessages(key.sessionId, options)).toMatchObject(entries.map(({ uuid }) => ({ uuid })));
  expect(await sdk.listSubagents(key.sessionId, options)).toEqual(['a1']);

  const fork = await sdk.forkSession(key.sessionId, options);
  await sdk.deleteSession(key.sessionId, options);
  expect(await sdk.listSessions(options)).toMatchObject([{ sessionId: fork.sessionId }]);
  expect(await sdk.getSessionMessages(fork.sessionId, options)).toHaveLength(2);
  expect(await sdk.listSubagents(key.sessionId, options)).toEqual([]);
});

describe('a subagent', () => {
  const main = `claude/-srv-shop/main/${key.sessionId}`;
  const subagent = (name) => ({ ...key, subpath: `subagents/agent-${name}` });
  const refsOf = async (filter) => (await client.listSessions(filter)).sessions.map(({ ref }) => ref);

  it('is a child of its main session, also when it is written first', async () => {
    const create = { labels: { app: 'shop' } };
    const open = () => new SessionlogSessionStore({ client: connect(), create });
    await Promise.all(['a', 'b'].map((name) => open().append(subagent(name), turn('Find the bug'))));
    expect([await store.listSessions(key.projectKey), await store.load(key)]).toEqual([[], null]);

    const entries = turn('Fix the cart');
    await store.append(key, entries);
    await store.append(subagent('c'), turn('Test it'));
    expect(await store.load(key)).toEqual(entries);
    expect(await client.getSession(main)).toMatchObject({ ...create, reset: { mode: 'none' } });
    expect([await refsOf({ roots: true }), (await refsOf({ parent: main })).length]).toEqual([[main], 3]);
  });

  it('goes with a cascade, and can be written again after it', async () => {
    await store.append(subagent('a'), turn('Find the bug'));
    await client.erase(main, { cascade: true });
    expect(await store.load(subagent('a'))).toBeNull();
    await store.append(subagent('b'), turn('Once more'));
    await store.delete(key);
    expect(await refsOf({})).toEqual([]);
  });

  it('fails the delete while it is on hold', async () => {
    await store.append(key, turn('Fix the cart'));
    await store.append(subagent('a'), turn('Find the bug'));
    await client.admin.placeHold((await refsOf({ parent: main }))[0], { principal: 'me', reason: 'audit' });
    await expect(store.delete(key)).rejects.toMatchObject({ code: 'ON_HOLD' });
    expect(await store.listSessions(key.projectKey)).toHaveLength(1);
  });
});

describe('a retried batch', () => {
  it.each([
    ['uuids', () => turn('Hi')],
    ['no uuids', () => [title('One')]],
    ['some uuids', () => [title('One'), ...turn('Hi'), title('Two')]],
  ])('with %s is stored once when the first answer was lost', async (_, makeBatch) => {
    let lose = true;
    async function lossy(url, init) {
      const response = await fetch(url, init);
      if (init.method !== 'POST' || !lose) return response;
      lose = false;
      throw new TypeError('fetch failed');
    }
    const unlucky = new SessionlogSessionStore({ client: connect({ fetch: lossy, retry: { attempts: 1 } }) });
    const batch = makeBatch();

    await expect(unlucky.append(key, batch)).rejects.toMatchObject({ code: 'UNAVAILABLE' });
    await unlucky.append(key, batch);
    expect(await store.load(key)).toEqual(batch);
  });

  it('is stored once when several processes send it at the same time', async () => {
    const batch = [...turn('Hi'), title('One')];
    await Promise.all([1, 2, 3, 4].map(() => new SessionlogSessionStore({ client: connect() }).append(key, batch)));
    expect(await store.load(key)).toEqual(batch);
  });

  it('adds only what is new when it has grown', async () => {
    const old = [title('One'), ...turn('Hi'), title('Two')];
    const grown = [...old, title('Two'), ...turn('More'), title('One')];
    await store.append(key, old.slice(0, 2));
    await store.append(key, old.slice(2));
    await store.append(key, grown);
    expect(await store.load(key)).toEqual(grown);
  });
});

it('keeps equal entries without a uuid that are appended twice on purpose', async () => {
  const batch = [title('One')];
  await store.append(key, batch);
  await store.append(key, batch);
  expect(await store.load(key)).toEqual([...batch, ...batch]);
});

it('keeps the order of calls that are not awaited, and of a batch that takes several requests', async () => {
  const batches = [600, 1, 1].map((turns) => Array.from({ length: turns }, (_, n) => turn(`Prompt ${n}`)).flat());
  await Promise.all(batches.map((batch) => store.append(key, batch)));
  expect(await store.load(key)).toEqual(batches.flat());
});

it('keeps apart long project keys, and names that look like parts of a ref', async () => {
  const long = 'p'.repeat(210);
  const keys = [
    { projectKey: `a${long}`, sessionId: key.sessionId, subpath: 'subagents/agent-a1' },
    { projectKey: `b${long}`, sessionId: key.sessionId, subpath: 'subagents/agent-a1' },
    { projectKey: 'p', sessionId: 'a', subpath: 'b/c' },
    { projectKey: 'p', sessionId: 'a/b', subpath: 'c' },
    { projectKey: 'p/sub/a', sessionId: 'b', subpath: 'c' },
  ];
  for (const [n, each] of keys.entries()) await store.append(each, [title(n)]);
  for (const [n, each] of keys.entries()) {
    expect(await store.load(each)).toEqual([title(n)]);
    expect(await store.listSubkeys(each)).toEqual([each.subpath]);
  }
});

it('shows prompts and answers as messages', async () => {
  await store.append(key, [title('One'), ...turn('Hi')]);
  const { messages } = await client.messages(`claude/-srv-shop/main/${key.sessionId}`);
  expect(messages.map(({ role }) => role)).toEqual(['user', 'assistant']);
});

it('reads only what is new in turn 100, and no transcript for a listing', async () => {
  const meter = metered();
  const watched = new SessionlogSessionStore({ client: connect({ fetch: meter.fetch }) });
  const bytes = [];
  for (let n = 1; n <= 100; n++) {
    bytes[n] = await meter.during(async () => {
      await watched.load(key);
      await watched.append(key, turn('Go on', 'word '.repeat(200)));
    });
  }
  expect(bytes[100]).toBeLessThan(bytes[3] * 1.1);
  expect(await eventsOf(client, `claude/-srv-shop/main/${key.sessionId}`, { type: 'claude.summary' })).toHaveLength(1);

  const sessionStore = new SessionlogSessionStore({ client: connect({ fetch: meter.fetch }) });
  const listing = await meter.during(() => sdk.listSessions({ sessionStore, dir: '/srv/shop' }));
  expect(listing).toBeLessThan(sizeOf(await store.load(key)) / 20);
});
