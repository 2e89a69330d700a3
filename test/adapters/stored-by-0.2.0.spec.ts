import { AIMessage } from '@langchain/core/messages';
import { Command, interrupt } from '@langchain/langgraph';
import { SessionlogSessionStore } from '@sessionlog/client/claude-agent-sdk';
import { SessionlogSaver } from '@sessionlog/client/langgraph';
import { SessionlogEventStore } from '@sessionlog/client/mcp';
import { SessionlogSession } from '@sessionlog/client/openai-agents';
import { chatApp, fileOf } from './ai-sdk/app';
import { newApp, say as answer, startServer } from './copilotkit/app';
import { chatGraph, say, textsOf, thread } from './support/conversation';
import { loadSessions } from './support/stored-sessions';
import { collect } from './support/tenant';

let server, client, copilotKit;
beforeAll(async () => {
  server = await startServer();
  ({ client, one: copilotKit } = await newApp([server]));
  await loadSessions(client, '0.2.0');
});
afterAll(() => server?.kill());

it('resumes an interrupted LangGraph thread, and keeps its history', async () => {
  const graph = chatGraph(new SessionlogSaver({ client }), () => ({ messages: [new AIMessage(interrupt('Sure?'))] }));
  expect((await graph.getState(thread)).tasks).toMatchObject([{ interrupts: [{ value: 'Sure?' }] }]);
  await graph.invoke(new Command({ resume: 'yes' }), thread);

  const history = (await collect(graph.getStateHistory(thread))).map(({ values }) => textsOf(values).join());
  expect(history).toEqual(['one,re one,ask,yes', 'one,re one,ask', 'one,re one', 'one,re one', 'one', '']);
});

it('goes on in a LangGraph thread whose messages were edited, removed and redacted', async () => {
  const state = await say(chatGraph(new SessionlogSaver({ client })), 'on', { configurable: { thread_id: 'thinned' } });
  const kept = Array.from({ length: 18 }, (_, index) => `m${4 + 2 * index}`);
  expect(textsOf(state)).toEqual(['edited', ...kept, 'on', 're on']);
});

it('opens a Claude transcript with a rewind, its summary and its subagent', async () => {
  const [store, key] = [new SessionlogSessionStore({ client }), { projectKey: 'p', sessionId: 's' }];
  expect(await store.listSessionSummaries('p')).toMatchObject([{ sessionId: 's', data: { customTitle: 'Plans' } }]);
  expect(await store.listSubkeys(key)).toEqual(['subagents/agent-a']);
  expect(await store.load({ ...key, subpath: 'subagents/agent-a' })).toMatchObject([{ uuid: 'u3' }]);

  // The entry's parent is then known from its `claude.parent` alone.
  const [{ seq }] = (await client.read('claude/p/main/s', { type: 'message', order: 'desc', limit: 1 })).events;
  await client.redact('claude/p/main/s', [seq]);
  expect(await store.load(key)).toMatchObject([
    { uuid: 'u1', message: { content: 'u1' } },
    { uuid: 'u2', parentUuid: 'u1' },
    { uuid: 'rewound', parentUuid: 'u1' },
    { customTitle: 'Plans' },
  ]);
});

it('opens an OpenAI session after a compaction, and knows its transaction again', async () => {
  const item = (content) => ({ type: 'message', role: 'user', content });
  const session = new SessionlogSession({ client, sessionId: 's' });
  const transaction = { type: 'replace_suffix', expectedSuffix: [item('replaced')], replacement: [item('kept')] };
  await session.applyHistoryTransaction({ operationId: 'once', transaction });
  expect(await session.getItems()).toEqual([{ type: 'compaction', encrypted_content: 'summary' }, item('kept')]);

  expect(await new SessionlogSession({ client, sessionId: 'parts' }).getItems()).toEqual(
    Array.from({ length: 1001 }, (_, index) => item(String(index))),
  );
});

it("replays an MCP stream with a tool's result, and refuses one with a gap", async () => {
  const send = jest.fn();
  async function replay(sessionId) {
    const { session_id } = await client.getSession(`mcp/${sessionId}`);
    await new SessionlogEventStore({ client, sessionId }).replayEventsAfter(`${session_id}:1.2`, { send });
  }
  await replay('s');
  const result = { content: [{ type: 'text', text: 'Sunny' }] };
  expect(send.mock.calls).toEqual([[expect.any(String), { jsonrpc: '2.0', id: 1, result }]]);
  await expect(replay('gap')).rejects.toMatchObject({ fault: 'partial' });
});

it('goes on in an AI SDK chat with a file, a regenerated answer and stopped ones', async () => {
  const app = chatApp({ client });
  const { messages, states } = await app.store.load('c');
  expect(states).toEqual({ [messages[3].id]: 'stopped' });
  await app.turn(await app.open(), 'Now?', 'Yes.');
  const question = `file ${fileOf('pixels').url} | What is this?`;
  expect(await app.stored()).toEqual([question, 'A dog.', 'Why?', 'Because', 'Well?', 'Now?', 'Yes.']);
  expect(await app.stored('saved')).toEqual(['Kept']);
});

it('goes on in a CopilotKit thread with a tool, a removed message and state', async () => {
  await (await copilotKit.tab('alice', 't').open()).ask('Thanks', answer('a4', 'Welcome'));
  const { texts, state } = await copilotKit.tab('alice', 't').open();
  expect([texts, state]).toEqual([['Weather?', undefined, 'Rain', 'It rains', 'Thanks', 'Welcome'], { city: 'Oslo' }]);
});
