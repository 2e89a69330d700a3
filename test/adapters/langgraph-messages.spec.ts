import { Document } from '@langchain/core/documents';
import { AIMessage, AIMessageChunk, HumanMessage, RemoveMessage, ToolMessage } from '@langchain/core/messages';
import {
  Annotation,
  Command,
  DeltaChannel,
  interrupt,
  messagesDeltaReducer,
  MessagesAnnotation,
} from '@langchain/langgraph';
import { Overwrite, Send, START, StateGraph } from '@langchain/langgraph';
import { emptyCheckpoint, MemorySaver } from '@langchain/langgraph-checkpoint';
import { SessionlogSaver } from '@sessionlog/client/langgraph';
import { deserialize, serialize } from 'node:v8';
import { chatGraph, echo, encryptingSerde, ref, say, textsOf, thread } from './support/conversation';
import { collect, eventsOf, newClient, redactText } from './support/tenant';

const deltaState = Annotation.Root({
  messages: () => new DeltaChannel(messagesDeltaReducer, { snapshotFrequency: 3 }),
});

let client, connect, saver;
beforeEach(async () => {
  ({ client, connect } = await newClient());
  saver = new SessionlogSaver({ client });
});

const elsewhere = (options = {}) => new SessionlogSaver({ client: connect(), ...options });
const rolesShown = async () => (await client.messages(ref)).messages.map(({ role }) => role);
const eventsWith = async (text) =>
  (await eventsOf(client, ref)).filter(({ data }) => JSON.stringify(data).includes(text));

function putValue(through, value, config = thread) {
  const versions = { value: through.getNextVersion(undefined) };
  return through.put(
    config,
    { ...emptyCheckpoint(), channel_values: { value }, channel_versions: versions },
    {},
    versions,
  );
}

it.each([
  ['an instance', () => [new HumanMessage('quince')], () => new AIMessage('medlar')],
  [
    'an instance with an id',
    () => [new HumanMessage({ id: 'q', content: 'quince' })],
    () => new AIMessage({ id: 'm', content: 'medlar' }),
  ],
  ['an object', () => [{ role: 'user', content: 'quince' }], () => ({ role: 'assistant', content: 'medlar', id: 'm' })],
  [
    'an object with fields of its own',
    () => [{ role: 'user', content: 'quince', sentAt: 'noon', refusal: null, id: undefined }],
    () => new AIMessage({ content: 'medlar', id: undefined }),
  ],
  ['a pair', () => [['human', 'quince']], () => [['ai', 'medlar']]],
  ['a string, or a chunk', () => 'quince', () => new AIMessageChunk({ id: 'm', content: 'medlar' })],
  [
    'content blocks',
    () => new HumanMessage({ contentBlocks: [{ type: 'text', text: 'quince' }] }),
    () => new AIMessage({ contentBlocks: [{ type: 'text', text: 'medlar' }] }),
  ],
])('has the text of a message that came as %s in one event', async (_, input, answer) => {
  async function converse(open) {
    await chatGraph(open(), () => ({ messages: answer() })).invoke({ messages: input() }, thread);
    const { messages } = await chatGraph(open(), () => ({})).invoke({ messages: [] }, thread);
    return messages.map((message) => ({
      ...message.toJSON().kwargs,
      class: message.constructor,
      id: typeof message.id,
    }));
  }
  const memory = new MemorySaver();
  expect(await converse(elsewhere)).toEqual(await converse(() => memory));
  expect(await eventsWith('quince')).toMatchObject([
    { type: 'message', role: 'user', data: { message: { content: expect.anything() } } },
  ]);
  expect(await eventsWith('medlar')).toMatchObject([{ type: 'message', role: 'assistant' }]);
});

it.each([
  ['sync', MessagesAnnotation],
  ['async', MessagesAnnotation],
  ['exit', MessagesAnnotation],
  ['async', deltaState],
  ['async', Annotation.Root({ messages: Annotation({ reducer: (all, more) => all.concat(more), default: () => [] }) })],
])('shows two messages that say the same as two (%s, state %#)', async (durability, state) => {
  const graph = chatGraph(saver, () => ({ messages: [new AIMessage('ok')] }), state);
  for (let turn = 1; turn <= 3; turn++) await say(graph, 'yes', { ...thread, durability });
  expect(textsOf((await graph.getState(thread)).values)).toEqual(['yes', 'ok', 'yes', 'ok', 'yes', 'ok']);
  expect(await rolesShown()).toEqual(['user', 'assistant', 'user', 'assistant', 'user', 'assistant']);
});

it('finds the messages in a Send, an Overwrite and an interrupted step', async () => {
  const open = () =>
    new StateGraph(MessagesAnnotation)
      .addNode('ask', ({ messages }) => ({ messages: [new AIMessage(`${interrupt('Sure?')} ${messages.length}`)] }))
      .addNode('rewrite', ({ messages }) => ({ messages: new Overwrite([...messages, new AIMessage('medlar')]) }))
      .addConditionalEdges(START, (state) => [new Send('ask', state)])
      .addEdge('ask', 'rewrite')
      .compile({ checkpointer: elsewhere() });
  await say(open(), 'quince');
  await open().invoke(new Command({ resume: 'yes' }), thread);
  expect(textsOf((await open().getState(thread)).values)).toEqual(['quince', 'yes 1', 'medlar']);
  expect([(await eventsWith('quince')).length, (await eventsWith('medlar')).length]).toEqual([1, 1]);
});

it('keeps apart the branches of processes that write at once', async () => {
  await say(chatGraph(saver), 'root');
  const { checkpoint, config } = await saver.getTuple(thread);
  const grow = async (name) => {
    const [own, messages] = [elsewhere(), [...checkpoint.channel_values.messages]];
    let last = config;
    for (const n of [1, 2, 3]) {
      messages.push(new AIMessage({ id: name + n, content: name + n }));
      last = await putValue(own, messages, last);
    }
    return (await saver.get(last)).channel_values.value.map(({ content }) => content).join();
  };
  expect(await Promise.all(['a', 'b', 'c'].map(grow))).toEqual(
    ['a', 'b', 'c'].map((it) => `root,re root,${it}1,${it}2,${it}3`),
  );
});

it('gives back a value that looks like its own markers, or has messages among other things', async () => {
  const message = { role: 'user', content: 'quince' };
  for (const value of [
    [{ $messages: 0 }, message],
    [new Document({ pageContent: 'a', metadata: { $messages: 0 } }), message],
    [[[[[[[[{ $messages: 0 }]]]]]]], message],
    [1, message, [2], message, message, { one: message }],
  ]) {
    expect((await elsewhere().get(await putValue(saver, value))).channel_values.value).toEqual(value);
  }
});

it('refuses a message that JSON cannot hold, and stores nothing of the call', async () => {
  await expect(putValue(saver, [{ role: 'user', content: 'a', count: 1n }])).rejects.toThrow('such as a BigInt');
  expect(await eventsOf(client, ref)).toEqual([]);
});

it('opens a fork of its session, and passes over a message that someone else has appended', async () => {
  await say(chatGraph(saver), 'one');
  await client.append(ref, { type: 'message', role: 'user', data: 'a note' });
  await say(chatGraph(saver), 'two');
  await client.fork(ref, { to: 'langgraph/copy' });
  const state = await say(chatGraph(saver), 'three', { configurable: { thread_id: 'copy' } });
  expect(textsOf(state)).toEqual(['one', 're one', 'two', 're two', 'three', 're three']);
});

describe('with a serializer of its own', () => {
  it("leaves no text or id of a message readable, and a message's role right", async () => {
    const serde = encryptingSerde();
    await say(chatGraph(elsewhere({ serde })), 'quince');
    const { messages } = await say(chatGraph(elsewhere({ serde })), 'medlar');

    const stored = JSON.stringify(await eventsOf(client, ref), (name, value) =>
      name === 'base64' ? atob(value) : value,
    );
    for (const secret of ['quince', 'medlar', ...messages.map(({ id }) => id)]) expect(stored).not.toContain(secret);
    expect(textsOf({ messages })).toEqual(['quince', 're quince', 'medlar', 're medlar']);
    expect(await rolesShown()).toEqual(['user', 'assistant', 'user', 'assistant']);
  });

  it('keeps what only that serializer can', async () => {
    const serde = {
      dumpsTyped: async (value) => ['v8', serialize(value)],
      loadsTyped: async (_, bytes) => deserialize(bytes),
    };
    const config = await putValue(elsewhere({ serde }), [
      { role: 'user', content: 'a', at: new Date(5) },
      { role: 'user', content: 'b' },
    ]);
    const [first, second] = (await elsewhere({ serde }).get(config)).channel_values.value;
    expect([first.at.getTime(), second.content]).toEqual([5, 'b']);
  });
});

describe.each([
  ['a reducer', MessagesAnnotation],
  ['a delta channel', deltaState],
])('a redacted message, with %s,', (_, state) => {
  it('is gone from every checkpoint, and the thread goes on', async () => {
    const graph = chatGraph(saver, () => ({ messages: [new AIMessage('ok')] }), state);
    for (const text of ['one', 'hunter2', 'three']) await say(graph, text);
    await redactText(client, ref, 'hunter2', { type: 'message' });

    expect(textsOf(await say(graph, 'four'))).toEqual(['one', 'ok', 'ok', 'three', 'ok', 'four', 'ok']);
    const history = await collect(graph.getStateHistory(thread));
    expect([history.length, JSON.stringify(history).includes('hunter2')]).toEqual([12, false]);
    expect(await eventsWith('hunter2')).toEqual([]);
  });

  it.each([
    ['text', { content: 'hunter2' }, 1],
    ['text, some turns later', { content: 'hunter2' }, 2],
    ['metadata', { content: 'clean', additional_kwargs: { password: 'hunter2' } }, 1],
  ])('leaves in its place the edit that cleaned its %s', async (_what, fields, turns) => {
    const graph = chatGraph(saver, () => ({ messages: [new AIMessage('ok')] }), state);
    await graph.invoke({ messages: [new HumanMessage({ id: 'q', ...fields })] }, thread);
    if (turns > 1) await say(graph, 'more');
    await graph.updateState(thread, { messages: [new HumanMessage({ id: 'q', content: 'clean' })] });
    await redactText(client, ref, 'hunter2');
    expect(textsOf((await graph.getState(thread)).values)).toEqual(['clean', 'ok', 'more', 'ok'].slice(0, 2 * turns));
  });

  it('does not stop an interrupted step that was about to remove it', async () => {
    const graph = new StateGraph(state)
      .addNode('trim', ({ messages }) => ({
        messages: messages.slice(0, 2).map(({ id }) => new RemoveMessage({ id })),
      }))
      .addNode('ask', () => ({ messages: [new AIMessage(interrupt('Sure?'))] }))
      .addEdge(START, 'trim')
      .addEdge(START, 'ask')
      .compile({ checkpointer: saver });
    await graph.invoke({ messages: ['hunter2', 'two', 'three'].map((text) => new HumanMessage(text)) }, thread);
    await redactText(client, ref, 'hunter2');
    expect(textsOf(await graph.invoke(new Command({ resume: 'yes' }), thread))).toEqual(['three', 'yes']);
  });

  it.each([
    ['call', 'hunter2', ['go', '[redacted]', 'swordfish']],
    ['result', 'swordfish', ['go', '', '[redacted]']],
  ])("leaves a stand-in if it is a tool's %s", async (_half, secret, texts) => {
    const call = new AIMessage({ content: '', tool_calls: [{ id: 'c1', name: 'login', args: { as: 'hunter2' } }] });
    const graph = new StateGraph(state)
      .addNode('model', () => ({ messages: [call] }))
      .addNode('tools', () => ({ messages: [new ToolMessage({ tool_call_id: 'c1', content: 'swordfish' })] }))
      .addEdge(START, 'model')
      .addEdge('model', 'tools')
      .compile({ checkpointer: saver });
    await say(graph, 'go');
    await redactText(client, ref, secret, { type: 'message' });

    await say(chatGraph(saver, echo, state), 'more');
    const { messages } = (await graph.getState(thread)).values;
    expect(textsOf({ messages })).toEqual([...texts, 'more', 're more']);
    expect([messages[1].tool_calls[0].id, messages[2].tool_call_id]).toEqual(['c1', 'c1']);
    expect([await eventsWith(secret), await eventsWith('[redacted]')]).toEqual([[], []]);
  });
});

it('keeps a message when another with the same text is redacted', async () => {
  const withFile = (file) => [{ role: 'user', content: 'See the file.', file }];
  await putValue(saver, withFile('hunter2'));
  const config = await putValue(saver, withFile('other'));
  await redactText(client, ref, 'hunter2');
  expect((await saver.get(config)).channel_values.value).toEqual(withFile('other'));
});

it('never brings back what a redacted edit had replaced', async () => {
  for (const state of [
    MessagesAnnotation,
    Annotation.Root({ messages: () => new DeltaChannel(messagesDeltaReducer) }),
  ]) {
    await saver.deleteThread('t');
    const graph = chatGraph(saver, echo, state);
    const [{ id }] = (await say(graph, 'first')).messages;
    await graph.updateState(thread, { messages: [new HumanMessage({ id, content: 'hunter2' })] });
    await redactText(client, ref, 'hunter2');
    const outcome = await graph.getState(thread).then(
      ({ values }) => textsOf(values),
      ({ fault }) => fault,
    );
    expect(outcome).toEqual(state === MessagesAnnotation ? ['re first'] : 'redacted');
  }
});
