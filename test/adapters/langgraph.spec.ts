import { AIMessage } from '@langchain/core/messages';
import {
  Annotation,
  Command,
  DeltaChannel,
  interrupt,
  MessagesAnnotation,
  START,
  StateGraph,
} from '@langchain/langgraph';
import { emptyCheckpoint, INTERRUPT, MemorySaver } from '@langchain/langgraph-checkpoint';
import { SessionlogSaver } from '@sessionlog/client/langgraph';
import { runProgram } from './support/programs';
import { collect, eventsOf, metered, newClient, sizeOf } from './support/tenant';

const thread = { configurable: { thread_id: 't' } };
const metadata = { source: 'update', step: 0, parents: {} };
const list = () => Annotation({ reducer: (all, more) => [...all, ...more], default: () => [] });
const deltaList = (snapshotFrequency) => () =>
  new DeltaChannel((all, writes) => [...all, ...writes.flat()], { snapshotFrequency });

const graphOf = (state, node, checkpointer) =>
  new StateGraph(state).addNode('node', node).addEdge(START, 'node').compile({ checkpointer });

function putValues(saver, values, config = thread) {
  const versions = Object.fromEntries(Object.keys(values).map((channel) => [channel, 1]));
  const checkpoint = { ...emptyCheckpoint(), channel_values: values, channel_versions: versions };
  return saver.put(config, checkpoint, metadata, versions);
}

let client, connect, env, saver;
beforeEach(async () => {
  ({ client, connect, env } = await newClient());
  saver = new SessionlogSaver({ client });
});

it('resumes an interrupted graph in a new process', async () => {
  const first = await runProgram('approval-graph.mjs', env);
  expect(first.state.__interrupt__).toMatchObject([{ value: 'Send it?' }]);

  const second = await runProgram('approval-graph.mjs', env, 'approved');
  expect(second.state).toEqual({ steps: [`drafted by ${first.pid}`, `approved by ${second.pid}`] });
});

it('resumes a subgraph through two interrupts of one task', async () => {
  const state = Annotation.Root({ answers: Annotation() });
  const inner = graphOf(state, () => ({ answers: [interrupt('first?'), interrupt('second?')] }), undefined);
  const run = (input) => graphOf(state, inner, new SessionlogSaver({ client: connect() })).invoke(input, thread);

  await run({ answers: [] });
  expect((await run(new Command({ resume: 'a' }))).__interrupt__).toMatchObject([{ value: 'second?' }]);
  expect(await run(new Command({ resume: 'b' }))).toEqual({ answers: ['a', 'b'] });
});

describe.each([
  ['a reducer', list],
  ['a delta channel', () => deltaList(3)],
])('with %s', (_, channel) => {
  it.each(['async', 'sync', 'exit'])(
    'has the history of MemorySaver after forks, at durability %s',
    async (durability) => {
      async function historyWith(checkpointer) {
        const graph = graphOf(Annotation.Root({ log: channel() }), ({ log }) => ({ log: [log.length] }), checkpointer);
        for (const word of ['a', 'b', 'c']) await graph.invoke({ log: [word] }, { ...thread, durability });
        const { config } = (await collect(graph.getStateHistory(thread))).filter(({ next }) => next.length === 0)[1];
        await graph.invoke({ log: ['left'] }, { ...config, durability });
        await graph.invoke({ log: ['right'] }, { ...config, durability });
        await graph.updateState(thread, { log: ['edited'] });
        return (await collect(graph.getStateHistory(thread))).map(({ values, next }) => ({ values, next }));
      }
      const history = await historyWith(saver);
      expect(history[0].values.log).toEqual(['a', 1, 'b', 3, 'right', 5, 'edited']);
      expect(history).toEqual(await historyWith(new MemorySaver()));
    },
  );
});

it('takes the greatest checkpoint id for the latest, whatever the order of the puts', async () => {
  const [older, newer] = [emptyCheckpoint(), emptyCheckpoint()].sort((a, b) => (a.id < b.id ? -1 : 1));
  await saver.put(thread, newer, metadata, {});
  await saver.put(thread, older, metadata, {});
  await saver.put(thread, older, metadata, {});

  expect((await saver.get(thread)).id).toBe(newer.id);
  expect((await collect(saver.list(thread))).map(({ checkpoint }) => checkpoint.id)).toEqual([newer.id, older.id]);
});

it("keeps a task's first write and its last interrupt, also from before the checkpoint", async () => {
  const checkpoint = emptyCheckpoint();
  const config = { configurable: { thread_id: 't', checkpoint_id: checkpoint.id } };
  const writesOf = (value) => [
    ['out', value],
    [INTERRUPT, value],
  ];
  await Promise.all([1, 2].map((value) => saver.putWrites(config, writesOf(value), 'task')));
  await saver.put(thread, checkpoint, metadata, {});

  expect((await saver.getTuple(thread)).pendingWrites).toEqual([
    ['task', INTERRUPT, 2],
    ['task', 'out', 1],
  ]);
});

it('gives back bytes, odd text, deep nesting, and more than one request holds', async () => {
  const deep = Array.from({ length: 200 }).reduce((inner) => [inner], 'core');
  const many = Object.fromEntries(Array.from({ length: 1_100 }, (_, n) => [`channel ${n}`, n]));
  const large = { first: 'x'.repeat(4_000_000), second: 'y'.repeat(4_000_000) };
  const values = { bytes: Uint8Array.of(0, 255, 128), text: '\u0000\ud83d', deep, ...many, ...large };
  await putValues(saver, values, { configurable: { thread_id: 't', checkpoint_ns: 'n'.repeat(400) } });

  const [{ checkpoint }] = await collect(saver.list(thread));
  expect(checkpoint.channel_values).toEqual(values);
});

it('stores what a custom serializer makes, and nothing of the value in the clear', async () => {
  const flip = (bytes) => Uint8Array.from(bytes, (byte) => byte ^ 0xff);
  const serde = {
    dumpsTyped: async (value) => ['json', flip(Buffer.from(JSON.stringify(value)))],
    loadsTyped: async (_, bytes) => JSON.parse(Buffer.from(flip(bytes)).toString()),
  };
  const sealed = new SessionlogSaver({ client, serde });
  await putValues(sealed, { note: 'top secret' });

  expect((await sealed.get(thread)).channel_values).toEqual({ note: 'top secret' });
  expect(JSON.stringify(await eventsOf(client, 'langgraph/t'))).not.toContain('top secret');
});

it.each([1, 3])(
  'refuses the remains of a run that went on for %d steps after its thread was deleted',
  async (steps) => {
    let parent = await putValues(saver, { kept: 1 });
    await saver.deleteThread('t');
    for (let step = 1; step <= steps; step++) {
      const child = { ...emptyCheckpoint(), channel_values: { kept: 1 }, channel_versions: { kept: 1 } };
      parent = await saver.put(parent, child, metadata, {});
    }

    await expect(saver.getTuple(thread)).rejects.toMatchObject({ name: 'HistoryError', fault: 'partial' });
    await expect(saver.getDeltaChannelHistory({ config: thread, channels: ['log'] })).rejects.toThrow('is gone');
  },
);

it.each(['head', 'checkpoint'])('refuses a %s of a newer format', async (kind) => {
  await putValues(saver, { note: 1 });
  const [{ type, id, data }] = await eventsOf(client, 'langgraph/t', { type: `langgraph.${kind}` });
  await client.append('langgraph/t', { type, id, data: { ...data, format: data.format + 1 } });

  await expect(saver.getTuple(thread)).rejects.toMatchObject({ fault: 'unreadable' });
});

it('forgets a cached lineage when an ancestor gains writes, or the thread is deleted', async () => {
  const written = async () =>
    (await saver.getDeltaChannelHistory({ config: thread, channels: ['log'] })).log.writes.map(([, , value]) => value);
  const [root, child] = [emptyCheckpoint(), emptyCheckpoint()].sort((a, b) => (a.id < b.id ? -1 : 1));
  async function build(value) {
    const config = await saver.put(thread, root, metadata, {});
    await saver.putWrites(config, [['log', value]], 'task 1');
    await saver.put(config, child, metadata, {});
    return config;
  }

  const config = await build('first');
  expect([await written(), await written()]).toEqual([['first'], ['first']]);
  await new SessionlogSaver({ client: connect() }).putWrites(config, [['log', 'late']], 'task 2');
  expect(await written()).toEqual(['first', 'late']);
  await saver.deleteThread('t');
  await build('again');
  expect(await written()).toEqual(['again']);
});

it('reads in turn 100 what the graph asks for, and little else', async () => {
  const text = 'word '.repeat(200);
  const meter = metered();
  const [warm, cold] = [connect({ fetch: meter.fetch }), () => connect({ fetch: meter.fetch })];
  const update = (turn) => ({
    note: text,
    messages: [new AIMessage({ id: `${turn}`, content: text })],
    sparse: [text],
    dense: [text],
  });
  const state = Annotation.Root({
    ...MessagesAnnotation.spec,
    note: Annotation(),
    sparse: deltaList(1_000),
    dense: deltaList(30),
  });
  let turn;
  const open = (through) => graphOf(state, () => update(turn), new SessionlogSaver({ client: through }));
  let result;
  for (turn = 1; turn < 100; turn++) result = await open(warm).invoke({ note: text }, thread);

  // The whole of `messages`, and the snapshot of `dense`, are single values. The writes of `sparse` are cached.
  const warmBytes = await meter.during(() => open(warm).invoke({ note: text }, thread));
  expect(result.sparse).toHaveLength(99);
  expect(warmBytes).toBeLessThan(sizeOf([result.messages, result.dense]) * 1.2);

  const checkpointer = new SessionlogSaver({ client: cold() });
  let tuple, history;
  const tupleBytes = await meter.during(async () => (tuple = await checkpointer.getTuple(thread)));
  expect(tupleBytes).toBeLessThan(sizeOf(tuple) * 1.1);
  const ask = { config: thread, channels: ['dense'] };
  const historyBytes = await meter.during(async () => (history = await checkpointer.getDeltaChannelHistory(ask)));
  expect(historyBytes).toBeLessThan(sizeOf(history) * 2.5);
}, 300_000);

it('refuses a thread of the Python adapter, by the head that it leaves', async () => {
  const head = { type: 'langgraph.head', id: '055539df4a0b804c58caf46c0cd2941a', data: { format: 'python/1' } };
  await client.append('langgraph/t', [head]);
  for (const call of [() => saver.getTuple(thread), () => putValues(saver, {})]) {
    await expect(call()).rejects.toMatchObject({ name: 'HistoryError', fault: 'unreadable' });
  }
});
