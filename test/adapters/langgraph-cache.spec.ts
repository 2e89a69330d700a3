import { AsyncLocalStorage } from 'node:async_hooks';
import { AIMessage, HumanMessage, ToolMessage } from '@langchain/core/messages';
import { emptyCheckpoint, JsonPlusSerializer } from '@langchain/langgraph-checkpoint';
import { HistoryError, SessionlogSaver } from '@sessionlog/client/langgraph';
import { sharedStack } from '../support';
import { chatGraph, ref, say, textsOf, thread } from './support/conversation';
import { eventsOf, newClient, redactText } from './support/tenant';

let client, connect, tenant, saver, requests;
const elsewhere = () => new SessionlogSaver({ client: connect() });
const messagesIn = async (reader) => (await reader.get(thread)).channel_values.messages;
const textsIn = async (reader) => textsOf({ messages: await messagesIn(reader) });
const answered = (...texts) => texts.flatMap((text) => [text, `re ${text}`]);

function putMessages(writer, messages, config = thread) {
  const versions = { messages: writer.getNextVersion(0) };
  const checkpoint = { ...emptyCheckpoint(), channel_values: { messages }, channel_versions: versions };
  return writer.put(config, checkpoint, {}, versions);
}

// Each test starts with a thread of two turns, whose end its saver knows.
beforeEach(async () => {
  ({ connect, tenant } = await newClient());
  requests = [];
  client = connect({ fetch: (url, init) => (requests.push(init.method), fetch(url, init)) });
  saver = new SessionlogSaver({ client });
  for (const text of ['one', 'two']) await say(chatGraph(saver), text);
});

it('takes one read for a turn, and one append for each of its checkpoints', async () => {
  requests.length = 0;
  await say(chatGraph(new SessionlogSaver({ client })), 'three');
  expect(requests).toEqual(['GET', 'POST', 'POST', 'POST']);
  expect(await saver.getTuple(thread)).toEqual(await elsewhere().getTuple(thread));
  expect(await textsIn(saver)).toEqual(answered('one', 'two', 'three'));
});

describe('when another process writes', () => {
  it('goes on from its turns, and stores no message twice', async () => {
    const other = elsewhere();
    const texts = ['a', 'b', 'c', 'd'];
    for (const [index, text] of texts.entries()) await say(chatGraph(index % 2 ? saver : other), text);
    for (const reader of [saver, other]) expect(await textsIn(reader)).toEqual(answered('one', 'two', ...texts));
    expect(await eventsOf(client, ref, { type: 'message' })).toHaveLength(12);
  });

  it('reads the writes that it has added, even before their checkpoint', async () => {
    const [{ config }, next] = [await saver.getTuple(thread), emptyCheckpoint()];
    await elsewhere().putWrites({ configurable: { thread_id: 't', checkpoint_id: next.id } }, [['out', 1]], 'early');
    await saver.put(config, next, {}, {});
    expect((await saver.getTuple(thread)).pendingWrites).toEqual([['early', 'out', 1]]);
  });

  it('leaves its later checkpoint the latest', async () => {
    const [{ config }, older] = [await saver.getTuple(thread), emptyCheckpoint()];
    await say(chatGraph(elsewhere()), 'three');
    await saver.put(config, older, {}, {});
    expect(await textsIn(saver)).toEqual(answered('one', 'two', 'three'));
  });

  it.each(['reset', 'erase'])('stores the messages again after a %s', async (remove) => {
    const { config, checkpoint } = await saver.getTuple(thread);
    await connect()[remove](ref);
    await putMessages(saver, checkpoint.channel_values.messages, config);
    expect(await textsIn(elsewhere())).toEqual(answered('one', 'two'));
  });

  describe('a thread of the same name and length', () => {
    let config;
    beforeEach(async () => {
      ({ config } = await saver.getTuple(thread));
      const [other, { last_seq }] = [elsewhere(), await client.getSession(ref)];
      await other.deleteThread('t');
      for (const text of ['uno', 'dos']) await say(chatGraph(other), text);
      expect(await client.getSession(ref)).toMatchObject({ last_seq });
    });

    it('reads that one', async () => expect(await textsIn(saver)).toEqual(answered('uno', 'dos')));

    it('fails the run that was under way', () =>
      expect(putMessages(saver, [], config)).rejects.toMatchObject({ name: 'HistoryError', fault: 'changed' }));
  });
});

it('does not bring back a message that is redacted during a run', async () => {
  const redacting = async () => (await redactText(connect(), ref, 're one'), { messages: [new AIMessage('done')] });
  await say(chatGraph(saver, redacting), 'three');
  for (const reader of [saver, elsewhere()])
    expect(await textsIn(reader)).toEqual(['one', 'two', 're two', 'three', 'done']);
});

it('stores a message that is given again after its redaction', async () => {
  const { config, checkpoint } = await saver.getTuple(thread);
  const { messages } = checkpoint.channel_values;
  await redactText(connect(), ref, 're one');
  await saver.getTuple(thread);
  await putMessages(saver, messages, config);
  expect(await textsIn(elsewhere())).toEqual(answered('one', 'two'));
});

it.each([new Error('Not that'), new HistoryError(ref, 'partial', 'it needs messages which are gone')])(
  'stores the calls that wait beside one that fails with $name',
  async (failure) => {
    const inner = new JsonPlusSerializer();
    const dumpsTyped = async (value) => {
      if (value?.content === 'bad') throw failure;
      return inner.dumpsTyped(value);
    };
    const picky = new SessionlogSaver({ client, serde: { dumpsTyped, loadsTyped: inner.loadsTyped.bind(inner) } });
    const { config } = await picky.getTuple(thread);
    const calls = ['a', 'bad', 'c'].map((text) => picky.putWrites(config, [['messages', [new AIMessage(text)]]], text));

    expect((await Promise.allSettled(calls)).map(({ status }) => status)).toEqual([
      'fulfilled',
      'rejected',
      'fulfilled',
    ]);
    const { pendingWrites } = await elsewhere().getTuple(thread);
    expect(pendingWrites.map(([, , [{ content }]]) => content)).toEqual(['a', 'c']);
  },
);

it('keeps apart the threads of one name that `getToken` leads to', async () => {
  const caller = new AsyncLocalStorage();
  const graph = chatGraph(
    new SessionlogSaver({ client: connect({ token: undefined, getToken: () => caller.getStore() }) }),
  );
  const converse = async (principal) => {
    const token = await sharedStack().token({ tenant, principal, scope: 'read write' });
    for (const text of ['same', principal, 'same']) await caller.run(token, () => say(graph, text));
    return textsIn(new SessionlogSaver({ client: connect({ token }) }));
  };
  const names = ['ann', 'bob', 'cyd'];
  expect(await Promise.all(names.map(converse))).toEqual(names.map((name) => answered('same', name, 'same')));
});

describe('a message that it has had before', () => {
  const call = () => ({ type: 'tool_call', id: 'c', name: 'find', args: { where: ['here'] } }) as const;

  it.each([
    ['its content', (message) => (message.content = 'changed')],
    ['a nested value', (message) => message.tool_calls[0].args.where.push('there')],
    ['a new member', (message) => (message.additional_kwargs.note = 1)],
    ['a member that is gone', (message) => delete message.tool_calls[0].args.where],
  ])('is stored as it is after a change of %s, which no other reader sees before', async (_, change) => {
    const make = () => new AIMessage({ id: 'm', content: 'text', tool_calls: [call()] });
    const [given, changed] = [make(), make()];
    change(changed);

    for (const isGiven of [true, false]) {
      const config = await putMessages(saver, [isGiven ? given : make()]);
      const message = isGiven ? given : (await messagesIn(saver))[0];
      change(message);
      expect(await messagesIn(saver)).toEqual([make()]);
      await putMessages(saver, [message], config);
      expect((await messagesIn(elsewhere()))[0].toJSON()).toEqual(changed.toJSON());
    }
  });

  it("comes back each time as LangGraph's serializer makes it", async () => {
    const messages = [
      new HumanMessage({ contentBlocks: [{ type: 'text', text: 'blocks' }], name: 'ann' }),
      new AIMessage({ contentBlocks: [{ type: 'text', text: 'calls' }], tool_calls: [call()] }),
      new ToolMessage({ content: 'found', tool_call_id: 'c', status: 'success', artifact: new Map([[1, 2]]) }),
      new AIMessage({ content: 'odd', additional_kwargs: { lc: 1, bytes: Uint8Array.of(1), none: undefined } }),
      { role: 'user', content: [{ type: 'text', text: 'plain' }] },
      ['user', 'pair'],
      'text',
    ];
    const expected = await saver.serde.loadsTyped(...(await saver.serde.dumpsTyped(messages)));
    await putMessages(saver, messages);
    for (let time = 0; time < 2; time++) expect(await messagesIn(saver)).toEqual(expected);
  });
});
