import { Agent, MemorySession, Runner, RunState, tool } from '@openai/agents-core';
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents-core/testing';
import { SessionlogSession } from '@sessionlog/client/openai-agents';
import { z } from 'zod';
import { eventsOf, metered, newClient, sizeOf } from './support/tenant';

const runner = new Runner({ tracingDisabled: true });
const said = (content) => ({ type: 'message', role: 'user', content });
const refund = (options = {}) =>
  tool({ name: 'refund', description: 'Refunds.', parameters: z.object({}), execute: () => 'refunded', ...options });
const refundScript = () =>
  new ScriptedModel([[functionCall('refund', {}, { callId: 'c1' })], [assistantMessage('It is on its way.')]]);

let client, connect, session;
const elsewhere = (options = {}) => new SessionlogSession({ client: connect(options), sessionId: 's' });
beforeEach(async () => {
  ({ client, connect } = await newClient());
  session = new SessionlogSession({ client, sessionId: 's' });
});

describe('under the runner', () => {
  async function expectSameAsMemory(converse) {
    const memory = new MemorySession();
    const seen = await converse(elsewhere);
    expect(seen).toEqual(await converse(() => memory));
    expect(await session.getItems()).toEqual(await memory.getItems());
    return seen;
  }

  it('gives the model the earlier turns, tool calls included', async () => {
    const input = await expectSameAsMemory(async (open) => {
      const model = refundScript();
      const agent = new Agent({ name: 'Support', model, tools: [refund()] });
      await runner.run(agent, 'Refund me', { session: open() });
      model.enqueue([assistantMessage('You are welcome.')]);
      const streamed = await runner.run(agent, 'Thanks', { session: open(), stream: true });
      await streamed.completed;
      return model.lastCall.request.input;
    });
    expect(input.map((item) => item.role ?? item.type)).toEqual([
      'user',
      'function_call',
      'function_call_result',
      'assistant',
      'user',
    ]);
  });

  it('goes on after an approval', async () => {
    const output = await expectSameAsMemory(async (open) => {
      const agent = new Agent({ name: 'Support', model: refundScript(), tools: [refund({ needsApproval: true })] });
      const paused = await runner.run(agent, 'Refund me', { session: open() });
      const state = await RunState.fromString(agent, paused.state.toString());
      state.approve(state.getInterruptions()[0]);
      return (await runner.run(agent, state, { session: open() })).finalOutput;
    });
    expect(output).toBe('It is on its way.');
  });

  it('keeps the tool call of a turn whose output a guardrail blocked', async () => {
    await expectSameAsMemory(async (open) => {
      const outputGuardrails = [{ name: 'never', execute: async () => ({ tripwireTriggered: true, outputInfo: {} }) }];
      const agent = new Agent({ name: 'Support', model: refundScript(), tools: [refund()], outputGuardrails });
      await expect(runner.run(agent, 'Refund me', { session: open() })).rejects.toThrow(/guardrail/i);
    });
    expect((await session.getItems()).at(-1)).toMatchObject({ type: 'function_call_result' });
  });

  it('reads only what is new in turn 100, with a new Session for each turn', async () => {
    const meter = metered();
    const watched = connect({ fetch: meter.fetch });
    const model = new ScriptedModel(Array.from({ length: 100 }, () => [assistantMessage('word '.repeat(200))]));
    const agent = new Agent({ name: 'Support', model });
    const bytes = [];
    for (let turn = 1; turn <= 100; turn++) {
      const options = { session: new SessionlogSession({ client: watched, sessionId: 's' }) };
      bytes[turn] = await meter.during(() => runner.run(agent, 'Go on', options));
    }
    expect(model.lastCall.request.input).toHaveLength(199);
    expect(bytes[100]).toBeLessThan(bytes[3] * 1.1);

    const lastTen = await meter.during(() => elsewhere({ fetch: meter.fetch }).getItems(10));
    expect(lastTen).toBeLessThan(sizeOf(await session.getItems(10)) * 1.5);
  });
});

it('pops by appending a tombstone', async () => {
  await session.addItems(['a', 'b', 'c'].map(said));
  expect(await session.getItems()).toHaveLength(3);
  expect([await session.popItem(), await elsewhere().popItem()]).toEqual([said('c'), said('b')]);
  await session.addItems([said('d')]);

  expect(await session.getItems()).toEqual([said('a'), said('d')]);
  expect(await Promise.all([0, 1, 2, 9].map((limit) => session.getItems(limit)))).toEqual(
    [[], ['d'], ['a', 'd'], ['a', 'd']].map((words) => words.map(said)),
  );
  expect(await eventsOf(client, session.ref, { type: 'message' })).toHaveLength(4);
  expect(await eventsOf(client, session.ref, { type: 'openai.tombstone' })).toMatchObject([
    { data: { seq: 3 } },
    { data: { seq: 2 } },
  ]);
});

it('gives each item to one of several processes that pop at once', async () => {
  await session.addItems(['a', 'b', 'c'].map(said));
  const popped = await Promise.all([1, 2, 3, 4].map(() => elsewhere().popItem()));
  expect(popped.map((item) => item?.content).sort()).toEqual(['a', 'b', 'c', undefined]);
});

it('clears by a reset, which archives the items', async () => {
  await session.addItems([said('old')]);
  await session.getItems();
  await elsewhere().clearSession();
  expect([await session.getItems(), await session.popItem()]).toEqual([[], undefined]);

  await session.addItems([said('new')]);
  expect(await session.getItems()).toEqual([said('new')]);
  expect(await eventsOf(client, session.ref, { generation: 1 })).toMatchObject([{ data: said('old') }]);
});

it('creates nothing until there is an item', async () => {
  await session.addItems([]);
  await session.clearSession();
  expect(await session.popItem()).toBeUndefined();
  await expect(client.getSession(session.ref)).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

it('gives back binary data, and copies that a caller may change', async () => {
  const picture = (image) => said([{ type: 'input_image', image }]);
  await session.addItems([picture(Buffer.from([0, 255]))]);
  (await session.getItems())[0].content.pop();
  expect(await session.getItems()).toEqual([picture(Uint8Array.of(0, 255))]);
});

it('applies a transaction once, and only to the suffix that it expects', async () => {
  const replace = (operationId, from, to) =>
    elsewhere().applyHistoryTransaction({
      operationId,
      transaction: { type: 'replace_suffix', expectedSuffix: from.map(said), replacement: to.map(said) },
    });
  await session.addItems([said('cleared')]);
  await session.clearSession();
  await Promise.all([1, 2, 3].map(() => replace('one', [], ['a', 'b'])));
  await Promise.all([1, 2, 3].map(() => replace('two', ['b'], ['c'])));

  await expect(replace('two', ['c'], ['d'])).rejects.toThrow('already applied');
  await expect(replace('three', ['b'], ['d'])).rejects.toThrow('does not end with');
  expect(await session.getItems()).toEqual([said('a'), said('c')]);
});

it('refuses the items of the Python adapter, which its framework would misread', async () => {
  const data = { format: 'python/1', payload: { type: 'function_call_output', call_id: 'c1', output: 'refunded' } };
  await client.append(session.ref, [{ type: 'item', id: 'function_call_output', data }]);
  for (const read of [() => session.getItems(), () => session.getItems(1), () => session.popItem()]) {
    await expect(read()).rejects.toMatchObject({ name: 'HistoryError', fault: 'unreadable' });
  }
});
