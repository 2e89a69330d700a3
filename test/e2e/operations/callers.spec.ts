import { connect } from 'nats';
import { runCli, startStack } from '../../support';

let stack;
beforeAll(async () => (stack = await startStack()), 120_000);
afterAll(() => stack.stop());

const callers = (...args) => runCli(['callers', ...args], { dataDir: stack.dataDir });

async function policyOver(connection) {
  const request = { id: '1', pattern: 'sessionlog.v1.policy.get', data: { token: stack.connection.token } };
  const reply = await connection.request(request.pattern, JSON.stringify(request), { timeout: 20_000 });
  return reply.json().response;
}

it('adds callers at once, without disturbing those that are connected', async () => {
  const first = await connect({ ...stack.connection.nats, reconnect: false });
  const added = await Promise.all(['billing', 'runner'].map((name) => stack.addCaller(name)));
  for (const connection of [first, ...(await Promise.all(added.map((options) => connect(options))))]) {
    expect(await policyOver(connection)).toMatchObject({ ok: true });
    await connection.close();
  }
  expect(await stack.addCaller('billing')).toEqual(added[0]);
});

it('closes the connections of a caller that is removed', async () => {
  const options = await stack.addCaller('leaver');
  const connection = await connect({ ...options, reconnect: false });
  expect((await callers('remove', 'leaver')).code).toBe(0);
  await connection.closed();
  await expect(connect(options)).rejects.toThrow(/Authorization/);
});

it.each(['a.b', '*', '>', 'a"b', '', 'sessionlog'])('refuses the name %j', async (name) => {
  expect(await callers('add', name)).toMatchObject({ code: 1, stderr: expect.stringContaining("A caller's name") });
});
