import { emptyCheckpoint } from '@langchain/langgraph-checkpoint';
import { recordUIMessageStream, resumeUIMessageStream } from '@sessionlog/client/ai-sdk';
import { SessionlogSessionStore } from '@sessionlog/client/claude-agent-sdk';
import { SessionlogSaver } from '@sessionlog/client/langgraph';
import { SessionlogEventStore } from '@sessionlog/client/mcp';
import { SessionlogSession } from '@sessionlog/client/openai-agents';
import { collect, newClient } from './support/tenant';

/** More than a request may have. Tests compare with `===`, since a failing `toEqual` would print it. */
const large = 'x'.repeat(7_500_000);

let client;
beforeEach(async () => ({ client } = await newClient()));

it('LangGraph keeps a large binary value', async () => {
  const saver = new SessionlogSaver({ client });
  const file = new Uint8Array(Buffer.alloc(5_600_000, Uint8Array.of(0, 128, 255)));
  const checkpoint = { ...emptyCheckpoint(), channel_values: { file }, channel_versions: { file: 1 } };
  const config = await saver.put({ configurable: { thread_id: 't' } }, checkpoint, {}, { file: 1 });
  expect(Buffer.compare((await saver.get(config)).channel_values.file, file)).toBe(0);
});

it('the Claude Agent SDK keeps a large entry', async () => {
  const store = new SessionlogSessionStore({ client });
  const key = { projectKey: 'p', sessionId: 's' };
  await store.append(key, [{ type: 'attachment', uuid: 'a', large }]);
  expect((await store.load(key)).map((entry) => entry.large === large)).toEqual([true]);
});

it('OpenAI Agents stores a large item in one append with the others, and forgets it when it is redacted', async () => {
  const session = new SessionlogSession({ client, sessionId: 's' });
  const append = jest.spyOn(client, 'append');
  await session.addItems(['small', large].map((content) => ({ role: 'user', content })));
  expect(append.mock.calls.length).toBe(1);
  expect((await session.getItems()).map(({ content }) => content === large)).toEqual([false, true]);

  await client.redact(session.ref, [2]);
  expect((await session.getItems()).map(({ content }) => content.slice(0, 20))).toEqual(['small', '[redacted]']);
});

it('the AI SDK resumes an answer with a large chunk', async () => {
  let source;
  const answer = new ReadableStream({ start: (controller) => void (source = controller) });
  await recordUIMessageStream(answer, { client, chatId: 'c' });
  const resumed = await resumeUIMessageStream({ client, chatId: 'c' });
  source.enqueue({ type: 'tool-output-available', toolCallId: 'a', output: large });
  source.close();
  expect((await collect(resumed)).map(({ output }) => output === large)).toEqual([true]);
});

it('MCP replays a large result', async () => {
  const store = new SessionlogEventStore({ client, sessionId: 's' });
  const primed = await store.storeEvent('a', {});
  await store.storeEvent('a', { jsonrpc: '2.0', id: 1, result: { large } });
  const sent = [];
  await store.replayEventsAfter(primed, { send: async (_, { result }) => void sent.push(result.large === large) });
  expect(sent).toEqual([true]);
});
