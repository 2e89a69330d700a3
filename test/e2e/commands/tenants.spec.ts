import { digest } from '#domain';
import { newTenant, runCli, sharedStack } from '../../support';
import { ok, sessionPath, sql, Tenant } from '../../support/api';

const stack = sharedStack();
const run = async (args: string[], env = {}) => (await runCli(args, { dataDir: stack.dataDir, env })).stdout;

it('lists who stores something, or has a policy or a quota', async () => {
  const [busy, strict, awaited] = [new Tenant(stack, `${newTenant()} "東京"`), new Tenant(), newTenant()];
  const [alice, bob] = [await busy.user('alice'), await busy.user('bob')];
  await ok(alice.append('one', ['a']));
  await ok(bob.append('two', ['b']));
  await ok(bob.post(sessionPath('two', '/blobs'), 'a blob'));
  await ok(bob.append('two', ['c'], { durability: 'projected' }));
  const policy = { retention: { message_ttl_days: 30 }, reset: { mode: 'idle', idle_seconds: 600 }, search: false };
  await ok((await strict.admin()).put('/v1/admin/policy', policy));
  const gone = new Tenant();
  for (const search of [false, null]) await ok((await gone.admin()).put('/v1/admin/policy', { search }));
  const { bytes } = JSON.parse(await run(['quota', busy.name, '--json']));
  await run(['quota', awaited, '5000']);

  const { tenants } = JSON.parse(await run(['tenants', '--json'], { SESSIONLOG_TENANT_MAX_BYTES: '900000' }));
  const of = (name: string) => tenants.find(({ tenant }) => tenant === name);
  const { retention, ...others } = await ok(alice.get('/v1/policy'));
  expect(of(busy.name)).toEqual({
    tenant: busy.name,
    tenant_hash: digest(busy.name),
    sessions: 2,
    bytes,
    quota: { max_bytes: 900_000, source: 'deployment_default' },
    policy: { ...others, retention: { ...retention, policy: undefined } },
  });
  expect(of(strict.name)).toMatchObject({ sessions: 0, bytes: 0, policy });
  expect(of(awaited)).toMatchObject({ sessions: 0, quota: { max_bytes: 5000, source: 'tenant_override' } });
  expect(tenants.map(({ tenant_hash }) => tenant_hash)).not.toContain(digest(gone.name));
  const copy = await sql(stack, 'SELECT record FROM bucket_entries WHERE key = $1', [`tenant.${digest(gone.name)}`]);
  expect(copy).toEqual([{ record: expect.not.stringContaining(gone.name) }]);

  const rows = (await run(['tenants'])).split('\n').map((line) => line.trim().split(/ {2,}/));
  expect(rows[0]).toEqual(['SESSIONS', 'BYTES', 'QUOTA', 'RETENTION', 'RESET', 'SEARCH', 'TENANT']);
  expect(rows).toEqual(
    expect.arrayContaining([
      ['2', `${bytes}`, 'default', 'for ever (default)', 'daily 4:00 UTC', 'on', busy.name],
      ['0', '0', 'default', '30 days', 'idle 600 s', 'off', strict.name],
      ['0', '0', '5000', 'for ever (default)', 'daily 4:00 UTC', 'on', awaited],
    ]),
  );
});
