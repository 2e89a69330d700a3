import { AIMessage } from '@langchain/core/messages';
import { Command, interrupt } from '@langchain/langgraph';
import { SessionlogSessionStore } from '@sessionlog/client/claude-agent-sdk';
import { SessionlogSaver } from '@sessionlog/client/langgraph';
import { SessionlogEventStore } from '@sessionlog/client/mcp';
import { SessionlogSession } from '@sessionlog/client/openai-agents';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { chatGraph, say, textsOf, thread } from './support/conversation';
import { collect, newClient } from './support/tenant';

/** The events that the adapters of release 0.1.0 wrote, each with its ref. */
const lines = readFileSync(join(__dirname, 'fixtures/0.1.0.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

let client;
beforeAll(async () => {
  ({ client } = await newClient());
  for (const ref of new Set(lines.map((line) => line.ref))) {
    const events = lines.filter((line) => line.ref === ref).map((line) => ({ ...line, ref: undefined }));
    await client.append(ref, events, { create: { reset: { mode: 'none' } } });
  }
});

it('resumes an interrupted LangGraph thread, and keeps its history', async () => {
  const graph = chatGraph(new SessionlogSaver({ client }), () => ({ messages: [new AIMessage(interrupt('Sure?'))] }));
  expect((await graph.getState(thread)).tasks).toMatchObject([{ interrupts: [{ value: 'Sure?' }] }]);
  await graph.invoke(new Command({ resume: 'yes' }), thread);

  const history = (await collect(graph.getStateHistory(thread))).map(({ values }) => textsOf(values).join());
  expect(history).toEqual(['one,re one,ask,yes', 'one,re one,ask', 'one,re one', 'one,re one', 'one', '']);
});

it("shows a LangGraph thread's earlier messages, in order, once it goes on", async () => {
  const state = await say(chatGraph(new SessionlogSaver({ client })), 'two', { configurable: { thread_id: 'done' } });
  const { messages } = await client.messages('langgraph/done');
  expect(textsOf(state)).toEqual(['one', 're one', 'two', 're two']);
  expect(messages.map(({ data }) => data.message.content)).toEqual(textsOf(state));
});

it('lists, continues and deletes a Claude subagent that is no child', async () => {
  const store = new SessionlogSessionStore({ client });
  const key = { projectKey: 'p', sessionId: 's' };
  const subpaths = ['subagents/agent-new', 'subagents/agent-old'];
  for (const subpath of subpaths) await store.append({ ...key, subpath }, [{ type: 'user', uuid: 'u3' }]);
  expect((await store.listSubkeys(key)).sort()).toEqual(subpaths);
  expect(await store.load({ ...key, subpath: subpaths[1] })).toMatchObject([{ uuid: 'u2' }, { uuid: 'u3' }]);

  await store.delete(key);
  expect((await client.listSessions({ prefix: 'claude/' })).sessions).toEqual([]);
});

it('opens an OpenAI session', async () => {
  expect(await new SessionlogSession({ client, sessionId: 's' }).getItems()).toMatchObject([
    { content: 'one' },
    { content: 'two' },
  ]);
});

it('replays an MCP stream from an event id of that release', async () => {
  const send = jest.fn();
  const { session_id: sessionId } = await client.getSession('mcp/s');
  await new SessionlogEventStore({ client, sessionId: 's' }).replayEventsAfter(`${sessionId}:1`, { send });
  expect(send.mock.calls).toEqual([[expect.any(String), lines.at(-1).data]]);
});
