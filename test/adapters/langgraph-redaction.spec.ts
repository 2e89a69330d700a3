import { Annotation, Command, DeltaChannel, interrupt, Overwrite, START, StateGraph } from '@langchain/langgraph';
import { uuid6 } from '@langchain/langgraph-checkpoint';
import { SessionlogSaver } from '@sessionlog/client/langgraph';
import { collect, eventsOf, newClient, redactText, redactType } from './support/tenant';

const thread = { configurable: { thread_id: 't' } };
const ref = 'langgraph/t';
const refused = { name: 'HistoryError', fault: 'redacted' };
const list = () => Annotation({ reducer: (all, more) => [...all, ...more], default: () => [] });
const deltaList = () => new DeltaChannel((all, writes) => [...all, ...writes.flat()]);

let client;
beforeEach(async () => ({ client } = await newClient()));

const graphOf = (channel, node = () => ({ log: ['ok'] })) =>
  new StateGraph(Annotation.Root({ log: channel() }))
    .addNode('node', node)
    .addEdge(START, 'node')
    .compile({ checkpointer: new SessionlogSaver({ client }) });

describe.each([
  ['a reducer', list],
  ['a delta channel', deltaList],
])('with %s', (_, channel) => {
  it('goes on from a state that was cleaned before the redaction', async () => {
    const graph = graphOf(channel);
    await graph.invoke({ log: ['hunter2'] }, thread);
    await graph.updateState(thread, { log: new Overwrite(['clean']) });
    await redactText(client, ref, 'hunter2');

    expect(await graph.invoke({ log: ['b'] }, thread)).toEqual({ log: ['clean', 'b', 'ok'] });
    const tuples = await collect(graph.checkpointer.list(thread));
    expect(tuples[0].config).toEqual((await graph.getState(thread)).config);
    expect(JSON.stringify(tuples)).not.toContain('hunter2');
  });

  it('refuses a state that needs what is redacted, cached or not, and goes on from an earlier one', async () => {
    const graph = graphOf(channel);
    await graph.invoke({ log: ['a'] }, thread);
    const { config: earlier } = await graph.getState(thread);
    await graph.invoke({ log: ['hunter2'] }, thread);
    expect((await graph.getState(thread)).values.log).toContain('hunter2');
    await redactText(client, ref, 'hunter2');

    await expect(graph.invoke({ log: ['b'] }, thread)).rejects.toMatchObject(refused);
    const saver = graph.checkpointer;
    const { parentConfig, checkpoint, metadata } = await saver.getTuple(earlier);
    await saver.put(parentConfig, { ...checkpoint, id: uuid6(0) }, metadata, {});
    await graph.invoke({ log: ['b'] }, thread);
    expect((await graph.getState(thread)).values).toEqual({ log: ['a', 'ok', 'b', 'ok'] });
  });

  it('does without its heads, and never takes an older checkpoint for a redacted one', async () => {
    const graph = graphOf(channel);
    await graph.invoke({ log: ['a'] }, thread);
    await redactType(client, ref, 'langgraph.head');
    expect(await graph.invoke({ log: ['b'] }, thread)).toEqual({ log: ['a', 'ok', 'b', 'ok'] });

    const checkpoints = await eventsOf(client, ref, { type: 'langgraph.checkpoint' });
    await client.redact(ref, [checkpoints.at(-1).seq]);
    await expect(graph.getState(thread)).rejects.toMatchObject(refused);
    await redactType(client, ref, 'langgraph.head');
    await expect(graph.getState(thread)).rejects.toMatchObject(refused);
    expect(await collect(graph.checkpointer.list(thread))).toHaveLength(checkpoints.length - 1);
  });
});

it('refuses a delta channel that builds on a redacted checkpoint', async () => {
  const graph = graphOf(deltaList);
  await graph.invoke({ log: ['a'] }, thread);
  const checkpoints = await eventsOf(client, ref, { type: 'langgraph.checkpoint' });
  await client.redact(ref, [checkpoints.at(-2).seq]);
  await expect(graph.getState(thread)).rejects.toMatchObject(refused);
});

it('resumes a task whose interrupt is redacted', async () => {
  const graph = graphOf(list, () => ({ log: [interrupt('Is it hunter2?')] }));
  await graph.invoke({ log: [] }, thread);
  await redactText(client, ref, 'hunter2');
  expect((await graph.getState(thread)).tasks).toMatchObject([{ name: 'node', interrupts: [] }]);
  expect(await graph.invoke(new Command({ resume: 'no' }), thread)).toEqual({ log: ['no'] });
});
