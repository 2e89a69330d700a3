import * as sdk from '@anthropic-ai/claude-agent-sdk';
import { SessionlogSessionStore } from '@sessionlog/client/claude-agent-sdk';
import { randomUUID } from 'node:crypto';
import { eventsOf, newClient, redactText, redactType } from './support/tenant';

const key = { projectKey: '-srv-shop', sessionId: randomUUID() };
const ref = `claude/-srv-shop/main/${key.sessionId}`;

function entry(type, parent, fields) {
  const context = { sessionId: key.sessionId, cwd: '/srv/shop', timestamp: '2025-01-01T00:00:00.000Z' };
  return { parentUuid: parent?.uuid ?? null, ...context, type, uuid: randomUUID(), ...fields };
}
const user = (parent, content, fields = {}) => entry('user', parent, { message: { role: 'user', content }, ...fields });
const assistant = (parent, id, block) =>
  entry('assistant', parent, { message: { id, role: 'assistant', content: [block] } });
const says = (parent, text) => assistant(parent, randomUUID(), { type: 'text', text });
const calls = (parent, id) => assistant(parent, 'msg_1', { type: 'tool_use', id, name: 'Read', input: { path: id } });
const returns = (call, id) =>
  user(call, [{ type: 'tool_result', tool_use_id: id, content: `${id} says` }], { sourceToolAssistantUUID: call.uuid });

let client, store, options;
beforeEach(async () => {
  ({ client } = await newClient());
  store = new SessionlogSessionStore({ client });
  options = { sessionStore: store, dir: '/srv/shop' };
});

const redact = (...entries) => redactText(client, ref, '', { id: entries.map(({ uuid }) => uuid) });

/** The blocks of the conversation that the SDK builds. */
async function conversation(sessionId = key.sessionId) {
  const describe = ({ type, text, id, name, tool_use_id: answered, content }) =>
    text ?? (type === 'tool_use' ? `${name}(${id})` : `${answered}: ${content}`);
  return (await sdk.getSessionMessages(sessionId, options)).flatMap(({ message: { content } }) =>
    typeof content === 'string' ? content : content.map(describe),
  );
}

it.each([
  [['question'], ['[redacted]', 'Read(a)', 'Read(b)', 'a: a says', 'b: b says', 'Done']],
  [['callA'], ['Look', '[redacted]', 'redacted(a)', 'Read(b)', 'a: a says', 'b: b says', 'Done']],
  [['callB'], ['Look', 'Read(a)', '[redacted]', 'redacted(b)', 'a: a says', 'b: b says', 'Done']],
  [['resultA'], ['Look', 'Read(a)', 'Read(b)', 'a: [redacted]', 'b: b says', 'Done']],
  [['resultB'], ['Look', 'Read(a)', 'Read(b)', 'a: a says', 'b: [redacted]', 'Done']],
  [
    ['callA', 'resultA'],
    ['Look', '[redacted]', 'Read(b)', 'b: b says', 'Done'],
  ],
])('keeps the chain, and parallel calls with their results, without %j', async (names, expected) => {
  const question = user(null, 'Look');
  const callA = calls(question, 'a');
  const callB = calls(callA, 'b');
  const [resultA, resultB] = [returns(callA, 'a'), returns(callB, 'b')];
  const turn = { question, callA, callB, resultA, resultB, done: says(resultB, 'Done') };
  await store.append(key, Object.values(turn));
  expect(await store.load(key)).toEqual(Object.values(turn));

  await redact(...names.map((name) => turn[name]));
  expect(await conversation()).toEqual(expected);
  expect(await conversation((await sdk.forkSession(key.sessionId, options)).sessionId)).toEqual(expected);
});

it('does not bring back the turn that a redacted prompt had rewound', async () => {
  const first = user(null, 'First');
  const one = says(first, 'One');
  const [abandoned, instead] = [user(one, 'Abandoned'), user(one, 'Instead')];
  await store.append(key, [first, one, abandoned, says(abandoned, 'Two')]);
  await store.append(key, [instead, says(instead, 'Three')]);
  await redact(instead);
  await redactType(client, ref, 'claude.parent');
  expect(await conversation()).toEqual(['First', 'One', '[redacted]', 'Three']);
});

it('does not bring back what was compacted, also in a transcript of version 0.1', async () => {
  const old = user(null, 'Old');
  const boundary = entry('system', null, { subtype: 'compact_boundary' });
  const gist = user(boundary, 'Gist', { isCompactSummary: true });
  const events = [old, says(old, 'Older'), boundary, gist, says(gist, 'New')].map((data) => ({
    ...(data.message ? { type: 'message', role: data.type } : { type: 'entry' }),
    id: data.uuid,
    data,
  }));
  await client.append(ref, events);
  const before = await conversation();
  await redact(boundary);
  expect([await conversation(), before.includes('Old')]).toEqual([before, false]);
});

it('lists no redacted prompt or title, and stores neither again', async () => {
  const prompt = user(null, 'Use hunter2');
  const batch = [prompt, says(prompt, 'Done'), { type: 'custom-title', customTitle: 'About hunter2' }];
  await store.append(key, batch);
  await redactText(client, ref, 'hunter2', { type: ['message', 'entry'] });
  expect(JSON.stringify(await sdk.listSessions(options))).not.toContain('hunter2');

  const { last_seq: lastSeq } = await client.getSession(ref);
  await store.append(key, batch);
  await store.append(key, await store.load(key));
  expect((await client.getSession(ref)).last_seq).toBe(lastSeq);

  await sdk.tagSession(key.sessionId, 'kept', options);
  expect(JSON.stringify(await eventsOf(client, ref, { from_seq: lastSeq + 1 }))).not.toContain('hunter2');
  await redactType(client, ref, 'claude.summary');
  await sdk.renameSession(key.sessionId, 'Login', options);
  expect(await store.listSessionSummaries(key.projectKey)).toMatchObject([
    { data: { customTitle: 'Login', tag: 'kept' } },
  ]);
});
