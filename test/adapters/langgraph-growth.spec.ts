import { AIMessage, HumanMessage, RemoveMessage } from '@langchain/core/messages';
import { emptyCheckpoint, MemorySaver } from '@langchain/langgraph-checkpoint';
import { SessionlogSaver } from '@sessionlog/client/langgraph';
import { chatGraph, echo, encryptingSerde, ref, say, textsOf, thread } from './support/conversation';
import { collect, eventsOf, newClient, sizeOf } from './support/tenant';

const prompt = (turn) => `${turn} `.padEnd(1_000, 'word ');
const bytesOf = (events) =>
  events.reduce((sum, { type, role, id, data }) => sum + `${type}${role ?? ''}${id}`.length + sizeOf(data), 0);

let client, connect;
beforeEach(async () => ({ client, connect } = await newClient()));

/** Plays the turns, and gives the bytes that each has stored. */
async function measure(turns, play) {
  const ends = [0];
  for (let turn = 1; turn <= turns; turn++) {
    await play(turn);
    ends.push((await client.getSession(ref)).last_seq);
  }
  const events = await eventsOf(client, ref);
  return ends.slice(1).map((end, index) => bytesOf(events.slice(ends[index], end)));
}
const sum = (numbers) => numbers.reduce((a, b) => a + b);

it('stores 200 turns in 3 times the bytes of their text, and the last like the tenth', async () => {
  let state;
  const bytes = await measure(200, async (turn) => {
    // Every fiftieth turn has nothing cached, as in a new process.
    state = await say(chatGraph(new SessionlogSaver({ client: turn % 50 ? client : connect() })), prompt(turn));
  });
  expect(textsOf(state)).toEqual(bytes.flatMap((_, index) => [prompt(index + 1), `re ${prompt(index + 1)}`]));
  expect(sum(bytes)).toBeLessThan(3 * textsOf(state).join('').length);
  expect(bytes[199]).toBeLessThan(1.05 * bytes[9]);
});

it('stores a step in as few bytes after many edits have cut the list up', async () => {
  const saver = new SessionlogSaver({ client });
  const messages = Array.from({ length: 300 }, (_, n) => ({ role: 'user', content: `${n}`, id: `${n}` }));
  const steps = [];
  const bytes = await measure(41, async (step) => {
    messages.splice((step * 37) % 250, 1);
    messages.splice((step * 101) % 250, 0, { role: 'user', content: `new ${step}`, id: `new ${step}` });
    const versions = { messages: step };
    const checkpoint = { ...emptyCheckpoint(), channel_values: { messages }, channel_versions: versions };
    steps.push([await saver.put(thread, checkpoint, {}, versions), [...messages]]);
  });
  expect(sum(bytes.slice(31))).toBeLessThan(1.1 * sum(bytes.slice(1, 11)));
  for (const [config, then] of steps.filter((_, index) => index % 5 === 0)) {
    expect((await saver.get(config)).channel_values.messages).toEqual(then);
  }
});

const turnsOf = {
  'an edit and a removal in each turn': async (saver, turn) => {
    const graph = chatGraph(saver);
    const { messages } = await say(graph, prompt(turn));
    if (turn < 3) return;
    const edit = new HumanMessage({ id: messages[(turn * 7) % (messages.length - 3)].id, content: `edit ${turn}` });
    await graph.updateState(thread, { messages: [edit, new RemoveMessage({ id: messages.at(-3).id })] });
  },
  'a window of the last messages': (saver, turn) => {
    const trim = ({ messages }) => messages.slice(0, -5).map(({ id }) => new RemoveMessage({ id }));
    return say(
      chatGraph(saver, (state) => ({ messages: [...trim(state), ...echo(state).messages] })),
      prompt(turn),
    );
  },
  'each answer made again from the checkpoint before it': async (saver, turn) => {
    await say(chatGraph(saver), prompt(turn));
    const graph = chatGraph(saver, () => ({ messages: [new AIMessage(`again ${turn}`)] }));
    await graph.invoke(null, (await graph.getState(thread)).parentConfig);
  },
  'a subgraph that gets and returns all messages': (saver, turn) =>
    say(chatGraph(saver, chatGraph(undefined)), prompt(turn)),
};

it.each([
  ...Object.entries(turnsOf).map(([name, play]) => [name, play, undefined]),
  ['edits and removals under encryption', turnsOf['an edit and a removal in each turn'], encryptingSerde()],
])('does not grow by the turn, and has the history of MemorySaver, with %s', async (_, play, serde) => {
  const memory = new MemorySaver();
  const bytes = await measure(9, async (turn) => {
    await play(new SessionlogSaver({ client: connect(), serde }), turn);
    await play(memory, turn);
  });
  expect(sum(bytes.slice(6))).toBeLessThan(1.1 * sum(bytes.slice(3, 6)));

  const historyOf = async (saver) =>
    (await collect(chatGraph(saver).getStateHistory(thread))).map(({ values }) => textsOf(values));
  expect(await historyOf(new SessionlogSaver({ client, serde }))).toEqual(await historyOf(memory));
});
