import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { LoggingMessageNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { SessionlogEventStore } from '@sessionlog/client/mcp';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { eventually } from '../support';
import { eventsOf, metered, newClient, prune, resetByTimer } from './support/tenant';

const note = (data) => ({ jsonrpc: '2.0', method: 'notifications/message', params: { level: 'info', data } });
const numbered = (word, count) => Array.from({ length: count }, (_, n) => `${word} ${n}`);
const refusing = () => Promise.reject(new TypeError('fetch failed'));
const silent = (_, { signal }) => once(signal, 'abort').then(refusing);

let client, connect;
beforeEach(async () => ({ client, connect } = await newClient()));

describe('behind the streamable HTTP transport', () => {
  const transports = new Map();
  const peers = [];
  const errors = [];
  let http, outage;
  beforeEach(() => void ([outage, errors.length] = [undefined, 0]));

  async function newTransport() {
    const eventStore = new SessionlogEventStore({
      client: connect({
        fetch: (url, init) => (outage?.begun ? outage.fetch : fetch)(url, init),
        retry: { attempts: 1 },
      }),
      sessionId: () => transport.sessionId,
      waitMs: outage?.waitMs,
      onError: (error) => errors.push(error.code),
    });
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      eventStore,
      retryInterval: 10,
      onsessioninitialized: (id) => void transports.set(id, transport),
      onsessionclosed: () => eventStore.delete(),
    });
    const server = new McpServer({ name: 'server', version: '1' }, { capabilities: { logging: {} } });
    server.registerTool('slow', {}, async ({ sendNotification, closeSSEStream }) => {
      await sendNotification(note('before the break'));
      if (outage) outage.begun = true;
      closeSSEStream();
      for (const text of numbered('after', 20)) await sendNotification(note(text));
      return { content: [{ type: 'text', text: 'done' }] };
    });
    server.registerTool('quick', {}, () => {
      outage.begun = true;
      return { content: [{ type: 'text', text: 'done' }] };
    });
    await server.connect(transport);
    return transport;
  }

  /** While `offline` is a promise, the peer's reconnections wait for it. */
  async function newPeer() {
    const peer = { mcp: new Client({ name: 'peer', version: '1' }), heard: [], listening: false, offline: undefined };
    peer.mcp.setNotificationHandler(
      LoggingMessageNotificationSchema,
      ({ params }) => void peer.heard.push(params.data),
    );
    const transport = new StreamableHTTPClientTransport(new URL(`http://127.0.0.1:${http.address().port}`), {
      async fetch(url, init) {
        if (init.method === 'GET') await peer.offline;
        const response = await fetch(url, init);
        peer.listening ||= init.method === 'GET';
        return response;
      },
    });
    await peer.mcp.connect(transport);
    await eventually(() => peer.listening);
    peers.push(peer);
    return Object.assign(peer, { transport, server: transports.get(transport.sessionId) });
  }

  beforeAll(async () => {
    http = createServer(async (request, response) => {
      const transport = transports.get(request.headers['mcp-session-id']) ?? (await newTransport());
      await transport.handleRequest(request, response);
    });
    await once(http.listen(0, '127.0.0.1'), 'listening');
  });
  afterAll(async () => {
    await Promise.all([...peers.map(({ mcp }) => mcp), ...transports.values()].map((open) => open.close()));
    http.closeAllConnections();
    http.close();
  });

  it('finishes a tool call whose stream broke, with each notification once', async () => {
    const peer = await newPeer();
    expect(await peer.mcp.callTool({ name: 'slow' })).toMatchObject({ content: [{ text: 'done' }] });
    expect(peer.heard).toEqual(['before the break', ...numbered('after', 20)]);
  });

  it.each([
    ['refuses', { fetch: refusing }],
    ['never answers', { fetch: silent, waitMs: 1_000 }],
  ])('answers a call, and one whose stream broke, while sessionlog %s', async (_, how) => {
    for (const name of ['quick', 'slow']) {
      outage = { ...how };
      const peer = await newPeer();
      expect(await peer.mcp.callTool({ name })).toMatchObject({ content: [{ text: 'done' }] });
      expect(peer.heard).toEqual(name === 'slow' ? ['before the break', ...numbered('after', 20)] : []);
    }
    expect(new Set(errors)).toEqual(new Set(['UNAVAILABLE']));
  });

  it('never crosses two sessions on _GET_stream, and keeps the order within a millisecond', async () => {
    const both = { ann: await newPeer(), bob: await newPeer() };
    let reconnect;
    const offline = new Promise((resolve) => (reconnect = resolve));
    for (const [name, peer] of Object.entries(both)) {
      await peer.server.send(note(`hello ${name}`));
      await eventually(() => peer.heard.length === 1);
      peer.offline = offline;
      peer.server.closeStandaloneSSEStream();
    }
    await Promise.all(
      Object.entries(both).flatMap(([name, { server }]) => numbered(name, 600).map((text) => server.send(note(text)))),
    );
    reconnect();

    for (const [name, { heard, transport }] of Object.entries(both)) {
      await eventually(() => heard.length >= 601);
      expect(heard).toEqual([`hello ${name}`, ...numbered(name, 600)]);
      const stored = (await eventsOf(client, `mcp/${transport.sessionId}`)).slice(-600);
      expect(stored.map(({ data }) => data.params.data)).toEqual(numbered(name, 600));
      expect(new Set(stored.map(({ at }) => at)).size).toBeLessThan(600);
    }
  });

  it('erases the messages when the client ends its session', async () => {
    const { transport } = await newPeer();
    const ref = `mcp/${transport.sessionId}`;
    expect((await client.getSession(ref)).reset).toEqual({ mode: 'none' });
    await transport.terminateSession();
    expect(await eventsOf(client, ref)).toEqual([]);
  });
});

it('does not bring a deleted session back for a message that was sent while it closed', async () => {
  const store = new SessionlogEventStore({ client, sessionId: 's' });
  await store.storeEvent('a', note(1));
  const [, eventId] = await Promise.all([store.delete(), store.storeEvent('a', note(2))]);
  await expect(client.getSession(store.ref)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  expect(eventId).toBe('');
});

describe('a replay', () => {
  const open = (sessionId = 's', through = client) => new SessionlogEventStore({ client: through, sessionId });

  async function replay(store, eventId) {
    const sent = [];
    const streamId = await store.replayEventsAfter(eventId, {
      send: async (id, message) => void sent.push([id, message.params.data]),
    });
    return { streamId, sent };
  }

  it('gives one stream, under the ids that were handed out, in another process', async () => {
    const store = open();
    const messages = [
      ['a', {}],
      ['b', note('other')],
      ['a', note('one')],
      ['a', {}],
      ['a', note('two')],
    ];
    const ids = await Promise.all(messages.map(([streamId, message]) => store.storeEvent(streamId, message)));

    expect(await replay(open('s', connect()), ids[0])).toEqual({
      streamId: 'a',
      sent: [
        [ids[2], 'one'],
        [ids[4], 'two'],
      ],
    });
  });

  // Newer transports give the store stream ids of their own, so only a direct call is sure to use this one.
  it('keeps apart two sessions that both store under _GET_stream', async () => {
    const stores = { ann: open('ann'), bob: open('bob') };
    const ids = { ann: [], bob: [] };
    for (const n of [0, 1, 2]) {
      for (const name of ['ann', 'bob']) ids[name].push(stores[name].storeEvent('_GET_stream', note(`${name} ${n}`)));
    }
    for (const name of ['ann', 'bob']) {
      const { streamId, sent } = await replay(stores[name], await ids[name][0]);
      expect([streamId, sent.map(([, text]) => text)]).toEqual(['_GET_stream', [`${name} 1`, `${name} 2`]]);
    }
  });

  it("is empty for another session's event id, for nonsense, and after a delete", async () => {
    const [mine, theirs] = [open('mine'), open('theirs')];
    const [own, foreign] = await Promise.all([mine, theirs].map((store) => store.storeEvent('_GET_stream', note(1))));
    await mine.storeEvent('_GET_stream', note(2));
    for (const eventId of [foreign, 'nonsense', `${own}x`]) {
      expect(await mine.getStreamIdForEventId(eventId)).toBeUndefined();
      expect((await replay(mine, eventId)).sent).toEqual([]);
    }
    await mine.delete();
    expect((await replay(mine, own)).sent).toEqual([]);
  });

  it('leaves out a redacted message, and goes on from one', async () => {
    const store = open();
    const ids = await Promise.all([1, 2, 3].map((n) => store.storeEvent('a', note(n))));
    await client.redact(store.ref, [1, 2]);
    expect(await replay(store, ids[0])).toEqual({ streamId: 'a', sent: [[ids[2], 3]] });
  });

  it('has each message once across an outage, and throws where memory cannot fill the gap', async () => {
    let losesAnswers = false;
    const lossy = (url, init) => fetch(url, init).then((response) => (losesAnswers ? refusing() : response));
    const through = connect({ fetch: lossy, retry: { attempts: 1 } });
    const store = new SessionlogEventStore({ client: through, sessionId: 's', onError() {} });
    const ids = [];
    for (const n of [0, 1, 2]) {
      losesAnswers = n === 1;
      ids.push(await store.storeEvent('a', note(n)));
    }
    losesAnswers = false;
    await eventually(async () => !(await store.storeEvent('b', {})).startsWith('unstored'));

    expect((await replay(store, ids[0])).sent).toEqual([1, 2].map((n) => [ids[n], n]));
    expect((await replay(store, ids[1])).sent).toEqual([[ids[2], 2]]);
    await expect(replay(open(), ids[0])).rejects.toMatchObject({ fault: 'partial' });
  });

  it('holds back new messages until the transport has a stream for them', async () => {
    const store = open();
    const first = await store.storeEvent('a', note(1));
    await store.storeEvent('a', note(2));
    const order = [];
    let stored;
    await store.replayEventsAfter(first, {
      async send() {
        stored = store.storeEvent('a', note(3)).then(() => order.push('stored'));
        await open().storeEvent('b', note('a full round trip later'));
        expect(await eventsOf(client, store.ref, { id: 'a' })).toHaveLength(2);
      },
    });
    order.push('replayed');
    await stored;
    expect(order).toEqual(['replayed', 'stored']);
  });

  it('throws if retention has cut it, and works from an event that is retained', async () => {
    const store = open();
    const lost = await store.storeEvent('a', note(1));
    await prune(client, store.ref);
    await expect(replay(store, lost)).rejects.toMatchObject({ fault: 'aged_out' });

    const [kept, next] = await Promise.all([2, 3].map((n) => store.storeEvent('a', note(n))));
    await expect(replay(store, lost)).rejects.toMatchObject({ fault: 'partial' });
    expect((await replay(store, kept)).sent).toEqual([[next, 3]]);
  });

  it('throws, rather than end early, if its session is deleted between two pages', async () => {
    const store = open();
    const [first] = await Promise.all(numbered('n', 502).map((text) => store.storeEvent('a', note(text))));
    let deleted;
    const send = () => (deleted ??= open().delete());
    await expect(store.replayEventsAfter(first, { send })).rejects.toMatchObject({ fault: 'changed' });
  });

  it('throws if a timed reset has cut it', async () => {
    const store = open();
    const archived = await store.storeEvent('a', note(1));
    await resetByTimer(client, store.ref);
    await expect(replay(store, archived)).rejects.toMatchObject({ fault: 'timed_reset' });
  });

  it('of request 100 reads no more than that of request 2', async () => {
    const meter = metered();
    const store = open('s', connect({ fetch: meter.fetch }));
    const bytes = [];
    for (let request = 1; request <= 100; request++) {
      const [primed] = await Promise.all(
        [{}, note('word '.repeat(200))].map((message) => store.storeEvent(`stream ${request}`, message)),
      );
      bytes[request] = await meter.during(async () => expect((await replay(store, primed)).sent).toHaveLength(1));
    }
    expect(bytes[100]).toBeLessThan(bytes[2] * 1.1);
  });
});
