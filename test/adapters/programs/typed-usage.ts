// Compiled against the packed declarations, as ESM and as CommonJS. Each expected error shows that a type is not `any`.
import type { Options } from '@anthropic-ai/claude-agent-sdk';
import { MessagesAnnotation, StateGraph } from '@langchain/langgraph';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { Agent, run } from '@openai/agents-core';
import { SessionlogClient } from '@sessionlog/client';
import { recordUIMessageStream, SessionlogChatTransport } from '@sessionlog/client/ai-sdk';
import { SessionlogSessionStore } from '@sessionlog/client/claude-agent-sdk';
import { SessionlogSaver } from '@sessionlog/client/langgraph';
import { SessionlogEventStore } from '@sessionlog/client/mcp';
import { SessionlogSession } from '@sessionlog/client/openai-agents';
import { createUIMessageStreamResponse, streamText, type ChatTransport, type UIMessage } from 'ai';

export async function useAll(client: SessionlogClient): Promise<unknown[]> {
  const checkpointer = new SessionlogSaver({ client });
  const sessionStore = new SessionlogSessionStore({ client });
  const session = new SessionlogSession({ client, sessionId: 's' });
  const eventStore: SessionlogEventStore = new SessionlogEventStore({ client, sessionId: () => mcp.sessionId });
  const mcp = new StreamableHTTPServerTransport({ eventStore });
  const transport = new SessionlogChatTransport({ client, api: '/chat' });
  const answer = streamText({ model: 'any', prompt: 'Hi' }).toUIMessageStream();

  // @ts-expect-error A config is an object.
  await checkpointer.getTuple('thread');
  // @ts-expect-error A key has a project.
  await sessionStore.load({ sessionId: 's' });
  // @ts-expect-error Text is not an item.
  await session.addItems(['text']);
  // @ts-expect-error Text is not a message.
  await eventStore.storeEvent('stream', 'text');
  // @ts-expect-error Text is not a chunk.
  await recordUIMessageStream(new ReadableStream<string>(), { client, chatId: 'c' });

  return [
    new StateGraph(MessagesAnnotation).compile({ checkpointer }),
    { sessionStore } satisfies Options,
    await run(new Agent({ name: 'Support' }), 'Hi', { session }),
    transport satisfies ChatTransport<UIMessage>,
    createUIMessageStreamResponse({ stream: await recordUIMessageStream(answer, { client, chatId: 'c' }) }),
  ];
}
