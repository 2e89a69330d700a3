import { AIMessage } from '@langchain/core/messages';
import { Agent, Runner } from '@openai/agents-core';
import { assistantMessage, ScriptedModel } from '@openai/agents-core/testing';
import { SessionlogSessionStore } from '@sessionlog/client/claude-agent-sdk';
import { SessionlogSaver } from '@sessionlog/client/langgraph';
import { SessionlogEventStore } from '@sessionlog/client/mcp';
import { SessionlogSession } from '@sessionlog/client/openai-agents';
import { entryOf } from '../../apps/dashboard/src/conversation/entry';
import { eventually } from '../support';
import { chatGraph, say } from './support/conversation';
import { newClient } from './support/tenant';

const [question, answer] = ['A ripe quince?', 'A ripe medlar.'];
const blocks = [{ type: 'text', text: answer }];
const conversation = [
  ['user', question],
  ['assistant', answer],
];

const writers = {
  LangGraph: (client) =>
    say(
      chatGraph(new SessionlogSaver({ client }), () => ({ messages: [new AIMessage(answer)] })),
      question,
    ),
  'Claude Agent SDK': (client) =>
    new SessionlogSessionStore({ client }).append({ projectKey: 'p', sessionId: 's' }, [
      { type: 'user', uuid: 'a', message: { role: 'user', content: question } },
      { type: 'assistant', uuid: 'b', message: { role: 'assistant', content: blocks } },
    ]),
  'OpenAI Agents'(client) {
    const agent = new Agent({ name: 'Grocer', model: new ScriptedModel([[assistantMessage(answer)]]) });
    return new Runner({ tracingDisabled: true }).run(agent, question, { session: new SessionlogSession({ client }) });
  },
  MCP: (client) =>
    new SessionlogEventStore({ client, sessionId: 's' }).storeEvent('a', {
      jsonrpc: '2.0',
      id: 1,
      result: { content: blocks },
    }),
};

it.each(Object.entries(writers))(
  '%s has each message once in previews, search and the dashboard',
  async (name, write) => {
    const { client } = await newClient();
    const expected = name === 'MCP' ? [['tool', answer]] : conversation;
    await write(client);

    const { sessions } = await client.listSessions({ include: 'last_message' });
    expect(sessions.map(({ last_message: last }) => [last.role, last.text])).toEqual(expected.slice(-1));

    await eventually(async () => !(await client.search('ripe')).stale);
    expect((await client.search('ripe')).hits.map(({ role, snippet }) => [role, snippet]).reverse()).toEqual(expected);

    const shown = (await client.read(sessions[0].ref)).events.map(entryOf).filter(({ kind }) => kind !== 'other');
    expect(shown.map(({ role, parts }) => [role, ...parts.map(({ text }) => text)])).toEqual(expected);
  },
);
