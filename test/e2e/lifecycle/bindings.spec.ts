import { ok } from '../../support/api';
import { quietTenant, runner, userTurn } from './runner';

const none = { decision: 'none' };
const reuse = { decision: 'reuse', provider_session_id: 'p1', drift: [] };
const invalid = (reason: string) => ({ decision: 'invalid', reason });

async function chat() {
  const tenant = await quietTenant();
  await ok(tenant.alice.append('main', [userTurn]));
  return { ...tenant, ...runner(tenant.alice) };
}

it.concurrent.each([
  ['auth_profile_id', 'auth_profile'],
  ['auth_epoch', 'auth_epoch'],
  ['cwd_hash', 'cwd'],
  ['mcp_config_hash', 'mcp'],
])('compares %s in both directions, and changes nothing by it', async (field, reason) => {
  const { bind, resolve } = await chat();
  expect(await bind({ [field]: 'a' })).toEqual({ ok: true, data: {} });
  expect([await resolve({ [field]: 'b' }), await resolve({}), await resolve({ [field]: 'a' })]).toEqual([
    invalid(reason),
    invalid(reason),
    reuse,
  ]);
  await bind({ [field]: null });
  expect([await resolve({ [field]: 'a' }), await resolve({ [field]: null })]).toEqual([invalid(reason), reuse]);
});

it.concurrent('demands a resume hash only if one is stored', async () => {
  const { bind, resolve } = await chat();
  await bind({ mcp_config_hash: 'c' });
  expect(await resolve({ mcp_config_hash: 'c', mcp_resume_hash: 'r' })).toEqual(reuse);
  await bind({ mcp_config_hash: 'c', mcp_resume_hash: 'r' });
  expect(await resolve({ mcp_config_hash: 'c' })).toEqual(invalid('mcp'));
  expect(await resolve({ mcp_resume_hash: 'r', system_prompt_hash: 's' })).toEqual({
    ...reuse,
    drift: ['system_prompt'],
  });
});

it.concurrent('keeps one binding for each provider, until it is cleared', async () => {
  const { alice, bind, resolve } = await chat();
  expect(await resolve()).toEqual(none);
  await bind();
  await bind({ provider_session_id: 'p2' }, { provider: 'other' });
  expect(await alice.nats('binding.clear', { ref: 'main', provider: 'cli' })).toEqual({ ok: true, data: {} });
  expect([await resolve(), await resolve({}, 'other')]).toEqual([none, { ...reuse, provider_session_id: 'p2' }]);
});

it.concurrent('is cleared by a manual reset, unless keep_bindings is set', async () => {
  const { alice, bind, resolve } = await chat();
  await bind();
  await ok(alice.post('/v1/sessions/main/reset', { keep_bindings: true }));
  expect(await resolve()).toEqual(reuse);
  await ok(alice.reset('main'));
  expect(await resolve()).toEqual(none);
});

it.concurrent('refuses a put with a lost lease, and keeps what was bound', async () => {
  const { alice, bind, resolve, acquire } = await chat();
  const { lease } = await ok(acquire());
  await bind({}, { lease });
  await ok(alice.append('main', [userTurn]));
  expect((await bind({ provider_session_id: 'p2' }, { lease })).error).toMatchObject({
    code: 'SESSION_TAKEN_OVER',
    reason: 'user_turn',
  });
  expect(await resolve()).toEqual(reuse);
});

it.concurrent('needs the bindings scope, and belongs to one principal', async () => {
  const { tenant, bind } = await chat();
  await bind();
  for (const operation of ['binding.resolve', 'binding.clear']) {
    const unscoped = await tenant.user('alice', 'read write admin');
    expect((await unscoped.nats(operation, { ref: 'main', provider: 'cli' })).error.code).toBe('PERMISSION_DENIED');
  }
  expect(await runner(await tenant.user('bob', 'bindings')).resolve()).toEqual(none);
});

it.concurrent('has no HTTP route', async () => {
  const { alice } = await chat();
  expect(Object.keys((await ok(alice.get('/openapi.json'))).paths).filter((path) => /bind/i.test(path))).toEqual([]);
  expect((await alice.get('/v1/sessions/main/bindings')).status).toBe(404);
});

it.concurrent.each([false, true])(
  'leaves nothing that resolves when a put races an erasure with forget: %s',
  async (forget) => {
    const { alice, bind, resolve } = await chat();
    for (let round = 0; round < 8; round++) {
      // The erasure starts before, with or after the puts, which need a connection first.
      const puts = [bind(), bind()];
      for (let delay = 0; delay < round; delay++) await alice.get('/healthz');
      await ok(alice.erase('main', { forget }));
      for (const put of await Promise.all(puts)) expect([undefined, 'NOT_FOUND']).toContain(put.error?.code);
      await ok(alice.append('main', [userTurn]));
      expect(await resolve()).toEqual(none);
    }
  },
);
