import { DAY_MS as DAY, HOUR_MS as HOUR } from '#domain';
import { runCli, tempDir } from '../../support';
import { ok } from '../../support/api';
import { useTimedStack } from '../../support/timed-stack';
import { claims, keeping, lost, retained } from './shorthand';

const timed = useTimedStack({ SESSIONLOG_MESSAGE_TTL_DAYS: '7' });

it.each([
  [{ message_ttl_days: 30 }, retained(1), { policy: 'window', message_ttl_days: 30, source: 'tenant_override' }],
  [
    { message_ttl_days: null },
    retained(1),
    { policy: 'never_prune', message_ttl_days: null, source: 'tenant_override' },
  ],
  [{ unit: 'generation' }, lost(1), { policy: 'window', message_ttl_days: 7, source: 'deployment_default' }],
])("weighs the tenant's %j against a default of 7 days", async (retention, expected, described) => {
  const { alice } = await timed.tenant({ retention });
  await ok(alice.append('main', ['one']));
  timed.advance(8 * DAY);
  await timed.swept();
  expect(await claims(alice)).toEqual(expected);
  expect((await ok(alice.read('main'))).retention).toMatchObject(described);
  expect((await ok(alice.get('/v1/policy'))).retention).toMatchObject(described);
});

it('gives grace to a tenant that falls back to the shorter default', async () => {
  const { alice, setPolicy } = await timed.tenant(keeping(30));
  await ok(alice.append('main', ['one']));
  timed.advance(8 * DAY);
  await setPolicy({ retention: null });
  await timed.swept();
  expect(await claims(alice)).toEqual(lost(1));
  await setPolicy(keeping(30));
  expect(await claims(alice)).toEqual(retained(1));
});

it('gives grace when the deployment shortens its default', async () => {
  const before = [await timed.tenant(), await timed.tenant()];
  for (const { alice } of before) await ok(alice.append('main', ['one']));
  timed.advance(3 * DAY);
  await timed.start({ SESSIONLOG_MESSAGE_TTL_DAYS: '0.7' });
  await timed.swept();
  const [quick, slow] = await Promise.all(before.map(({ name }) => timed.tenant(undefined, name)));

  timed.advance(23 * HOUR);
  await timed.swept();
  expect(await claims(quick.alice)).toEqual(lost(1));
  await quick.setPolicy(keeping(7));
  timed.advance(2 * HOUR);
  await timed.swept();
  await slow.setPolicy(keeping(7));
  expect([await claims(quick.alice), await claims(slow.alice)]).toEqual([retained(1), lost(1)]);
}, 300_000);

it.each([
  [['up', '--port', '0'], '30d'],
  [['serve', 'retention'], '0'],
])('stops %j at a default of %s, and names the variable', async (args, days) => {
  const { code, stderr } = await runCli(args, { env: { SESSIONLOG_MESSAGE_TTL_DAYS: days }, dataDir: tempDir() });
  expect(code).not.toBe(0);
  expect(stderr).toContain('SESSIONLOG_MESSAGE_TTL_DAYS');
});
