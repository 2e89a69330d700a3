import { Agent, protocol, Runner, RunState, tool } from '@openai/agents-core';
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents-core/testing';
import { SessionlogSession } from '@sessionlog/client/openai-agents';
import { z } from 'zod';
import { eventsOf, newClient, redactText, redactType } from './support/tenant';

const runner = new Runner({ tracingDisabled: true });
const said = (content) => ({ type: 'message', role: 'user', content });
const thought = (id) => ({ type: 'reasoning', id, content: [] });
const call = (callId) => ({ type: 'function_call', id: `fc_${callId}`, callId, name: 'look', arguments: '{}' });
const result = (callId, text) => ({
  type: 'function_call_result',
  callId,
  name: 'look',
  status: 'completed',
  output: { type: 'text', text },
});
const answer = (text, id) => ({
  type: 'message',
  id,
  role: 'assistant',
  status: 'completed',
  content: [{ type: 'output_text', text }],
});
const withoutId = (item) => ({ ...item, id: undefined });

let client, connect, session;
beforeEach(async () => {
  ({ client, connect } = await newClient());
  session = new SessionlogSession({ client, sessionId: 's' });
});

describe.each([
  ['this version', (items) => session.addItems(items)],
  [
    'version 0.1',
    (items) =>
      client.append(
        session.ref,
        items.map((data) => ({ type: data.role ? 'message' : 'item', role: data.role, data })),
      ),
  ],
])('in a turn that %s wrote', (_, store) => {
  const turn = [
    ...[said('Question'), thought('rs_1'), call('a'), call('b'), result('a', 'A'), result('b', 'B')],
    ...[thought('rs_2'), answer('Answer', 'msg_1')],
  ];
  const [question, first, callA, callB, resultA, resultB, second, last] = turn;

  it.each([
    ['the question', [1], [said('[redacted]'), ...turn.slice(1)]],
    ['reasoning', [2], [question, withoutId(callA), withoutId(callB), resultA, resultB, second, last]],
    ['a call', [3], [question, withoutId(callB), resultB, second, last]],
    ['a result', [5], [question, first, callA, callB, result('a', '[redacted]'), resultB, second, last]],
    ['a call and its result', [3, 5], [question, withoutId(callB), resultB, second, last]],
    ['the answer', [8], [...turn.slice(0, 6), answer('[redacted]')]],
  ])('gives the model a valid list without %s', async (_, seqs, expected) => {
    await store(turn);
    expect(await session.getItems()).toEqual(turn);
    await connect().redact(session.ref, seqs);

    const model = new ScriptedModel([[assistantMessage('Fine.')]]);
    expect(await session.getItems(3)).toEqual(expected.slice(-3));
    await runner.run(new Agent({ name: 'Support', model }), 'Go on', { session });
    expect(model.lastCall.request.input).toEqual([...expected, said('Go on')]);
    for (const item of await session.getItems()) expect(protocol.ModelItem.safeParse(item).error).toBeUndefined();
  });
});

it('goes on after an approval that waited while the question was redacted', async () => {
  const model = new ScriptedModel([[functionCall('pay', {}, { callId: 'c' })], [assistantMessage('Paid.')]]);
  const pay = tool({
    name: 'pay',
    description: '',
    parameters: z.object({}),
    execute: () => 'ok',
    needsApproval: true,
  });
  const agent = new Agent({ name: 'Support', model, tools: [pay] });
  const paused = await runner.run(agent, 'Pay with hunter2', { session });
  await redactText(client, session.ref, 'hunter2');

  const state = await RunState.fromString(agent, paused.state.toString());
  state.approve(state.getInterruptions()[0]);
  expect((await runner.run(agent, state, { session })).finalOutput).toBe('Paid.');
  expect(JSON.stringify(await eventsOf(client, session.ref))).not.toContain('hunter2');
});

it('keeps removed what redacted tombstones removed, and applies a redacted transaction once', async () => {
  const transaction = { type: 'replace_suffix', expectedSuffix: ['b', 'c'].map(said), replacement: [said('e')] };
  await session.addItems(['a', 'b', 'c', 'd'].map(said));
  await session.popItem();
  await session.applyHistoryTransaction({ operationId: 'one', transaction });
  await redactType(client, session.ref, ['openai.tombstone', 'openai.transaction']);

  await session.applyHistoryTransaction({ operationId: 'one', transaction });
  expect(await session.getItems()).toEqual(['a', 'e'].map(said));
});

it('pops past what is left out, and can store again what it gave', async () => {
  await session.addItems([said('a'), said('b'), said('c'), call('x'), result('x', 'X')]);
  await client.redact(session.ref, [1, 4]);
  expect(await session.popItem()).toEqual(said('c'));
  await redactType(client, session.ref, 'openai.tombstone');

  const items = await session.getItems();
  expect(items).toEqual([said('[redacted]'), said('b')]);
  await session.clearSession();
  await session.addItems(items);
  expect(await session.getItems()).toEqual(items);
});

it('does not bring back what a redacted compaction stood for', async () => {
  await session.addItems([said('old'), { type: 'compaction', encrypted_content: 'gist' }, said('new')]);
  await redactText(client, session.ref, 'gist');
  expect(await session.getItems()).toEqual([said('new')]);
});

it('reads again if a redaction comes between two pages', async () => {
  await session.addItems(Array.from({ length: 501 }, (_, n) => said(`${n}`)));
  let redacted;
  async function overtaken(url, init) {
    const response = await fetch(url, init);
    await (redacted ??= client.redact(session.ref, [1]));
    return response;
  }
  const items = await new SessionlogSession({ client: connect({ fetch: overtaken }), sessionId: 's' }).getItems();
  expect([items.length, items[0]]).toEqual([501, said('[redacted]')]);
});
