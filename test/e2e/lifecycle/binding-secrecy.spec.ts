import { randomUUID } from 'node:crypto';
import { HOUR_MS } from '#domain';
import { eventually, freePort } from '../../support';
import { ok } from '../../support/api';
import { filesHolding, tablesHolding, withNats } from '../../support/stored';
import { TimedStack } from '../../support/timed-stack';
import { runner } from './runner';

const timed = new TimedStack();
let metricsUrl: string;

beforeAll(async () => {
  const port = String(await freePort());
  metricsUrl = `http://127.0.0.1:${port}/metrics`;
  await timed.start({ SESSIONLOG_METRICS_PORT: port, SESSIONLOG_LOG_LEVEL: 'debug' });
}, 300_000);
afterAll(() => timed.stack?.stop());

const sealedBindings = () =>
  withNats(timed.stack, async (connection) => {
    const { state } = await (await connection.jetstreamManager()).streams.info('KV_sessionlog_bindings');
    return state.messages;
  });

it('shows nothing of a binding in any HTTP answer, log line, metric, table or file', async () => {
  const { alice, admin } = await timed.tenant({ reset: { mode: 'none' } });
  const { bind, resolve, acquire } = runner(alice);
  const [secret, visible] = [randomUUID(), randomUUID()];
  const fields = 'auth_profile_id auth_epoch cwd_hash mcp_config_hash mcp_resume_hash system_prompt_hash'.split(' ');
  const fingerprints = Object.fromEntries(fields.map((field) => [field, secret]));
  const tail = await alice.tail('main');

  await ok(alice.append('main', ['one']));
  await bind({ ...fingerprints, provider_session_id: secret }, { provider: secret });
  expect(await resolve(fingerprints, secret)).toMatchObject({ provider_session_id: secret });
  expect((await bind({ provider_session_id: secret, cwd_hash: [secret] })).ok).toBe(false);
  expect((await bind({ provider_session_id: secret }, { lease: '9.x' })).ok).toBe(false);
  await ok(alice.append('main', [visible], { durability: 'projected' }));

  const answers = await Promise.all([
    acquire(),
    alice.post('/v1/sessions/main/read-tokens', {}),
    ...['', '/main', '/main/events', '/main/messages', '/main/generations', '/main/leases'].map((path) =>
      alice.get(`/v1/sessions${path}`),
    ),
    ...['sessions', 'stats', 'audit', 'principals/alice', 'principals/alice/export'].map((path) =>
      admin.get(`/v1/admin/${path}`),
    ),
    admin.view('main', { principal: 'alice' }),
  ]);
  await tail.until('event', 2);
  const metrics = await (await fetch(metricsUrl)).text();
  expect(metrics).toContain('binding.put');
  const said = JSON.stringify([answers, tail.frames, metrics, timed.stack.output()]);
  expect(answers.filter(({ status }) => status !== 200)).toEqual([]);
  expect([said.includes(visible), said.includes(secret)]).toEqual([true, false]);

  await eventually(async () =>
    expect(await filesHolding(timed.stack.dataDir, visible)).toContainEqual(expect.stringMatching(/\.blk$/)),
  );
  await eventually(async () =>
    expect(await tablesHolding(timed.stack, visible)).toEqual(['commits', 'message_texts', 'sessions']),
  );
  expect(await tablesHolding(timed.stack, secret)).toEqual([]);
  expect(await filesHolding(timed.stack.dataDir, secret)).toEqual([]);

  await ok(alice.erase('main'));
  await eventually(async () => (await ok(alice.view('main'))).erasure === 'done');
  expect(await sealedBindings()).toBe(0);
});

it('sweeps away sealed bindings that no session names any more, and no other', async () => {
  const { alice } = await timed.tenant({ reset: { mode: 'none' } });
  const { bind, resolve } = runner(alice);
  await ok(alice.append('main', ['one']));
  await bind({ provider_session_id: 'replaced' });
  await bind({ provider_session_id: 'kept' });
  expect(await sealedBindings()).toBe(2);

  timed.advance(HOUR_MS);
  await eventually(async () => (await sealedBindings()) === 1);
  expect(await resolve()).toMatchObject({ provider_session_id: 'kept' });
});
