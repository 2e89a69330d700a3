import { eventually, newTenant } from '../support';
import { ok, sql, User } from '../support/api';
import { storedCommits, tablesHolding } from '../support/stored';
import { newDeployment, SINGLE } from './harness/deployment';
import { withNats } from './harness/nats';
import { saveFolder } from './harness/stores';

jest.setTimeout(300_000);

it('serves nothing that was erased, pruned or revoked since, at any moment, and catches up', async () => {
  const deployment = await newDeployment(SINGLE);
  try {
    await deployment.start();
    const [tenant, brief] = [newTenant(), newTenant()];
    const userOf = async (tenant, principal, scope?) =>
      new User({ url: deployment.urls[0] } as never, await deployment.token({ tenant, principal, scope }));
    const [alice, admin, mallory] = await Promise.all([
      userOf(tenant, 'alice'),
      userOf(tenant, 'root', 'admin'),
      userOf(tenant, 'mallory'),
    ]);
    const [bob, bobsAdmin] = await Promise.all([userOf(brief, 'alice'), userOf(brief, 'root', 'admin')]);
    const secret = { create: { labels: { title: 'top-secret' } }, durability: 'projected' };
    for (const ref of ['forgotten', 'erased', 'reborn']) await ok(alice.append(ref, ['top-secret'], secret));
    await ok(bob.append('pruned', ['top-secret']));
    await ok(alice.append('kept', ['one'], { durability: 'projected' }));

    const postgres = deployment.member('postgres');
    await postgres.stop();
    const putBack = saveFolder(postgres.store);
    await postgres.start();

    for (const ref of ['forgotten', 'reborn']) await eventually(() => ok(alice.erase(ref, { forget: true })));
    await ok(alice.erase('erased'));
    await ok(alice.append('kept', ['two']));
    await ok(admin.post('/v1/admin/tokens/revoke', { principal: 'mallory' }));
    await ok(bobsAdmin.put('/v1/admin/policy', { retention: { message_ttl_days: 1e-8, prune_grace_hours: 0 } }));
    const inLog = async (tenant, ref) => (await storedCommits(deployment as never, tenant, ref)).log;
    await eventually(async () =>
      expect([await inLog(tenant, 'forgotten'), await inLog(tenant, 'reborn')]).toEqual([0, 0]),
    );
    await eventually(
      async () => (await sql(deployment, "SELECT FROM disposals WHERE kind = 'pruned' AND done")).length > 0,
    );
    await ok(bobsAdmin.put('/v1/admin/policy', { retention: null }));
    await ok(alice.append('reborn', ['anew']));

    await postgres.kill();
    putBack();
    const answers = [];
    let watching = true;
    const watch = async (call) => {
      while (watching) answers.push((await call()).text);
    };
    const watchers = [
      ...['forgotten', 'erased', 'reborn'].map((ref) => () => alice.messages(ref)),
      () => bob.messages('pruned'),
      () => alice.list(),
      () => alice.view('forgotten'),
      () => admin.get('/v1/admin/sessions'),
      () => admin.get('/v1/admin/principals/alice/export'),
      () => mallory.list(),
    ].map(watch);
    await postgres.start();
    await eventually(async () => expect(await ok(alice.list())).toMatchObject({ stale: false })).finally(
      () => (watching = false),
    );
    await Promise.all(watchers);

    expect(answers.filter((text) => text.includes('top-secret'))).toEqual([]);
    expect((await mallory.list()).status).toBe(401);
    expect([await alice.data('kept'), await alice.data('reborn'), await alice.data('forgotten')]).toEqual([
      ['one', 'two'],
      ['anew'],
      [],
    ]);
    expect(await tablesHolding(deployment as never, 'top-secret')).toEqual([]);
    expect([await inLog(tenant, 'forgotten'), await inLog(tenant, 'reborn')]).toEqual([0, 1]);
    expect(await sql(deployment, "SELECT FROM bucket_entries WHERE bucket LIKE '%revocations'")).toHaveLength(1);
    expect(await deployment.cli('verify')).toMatchObject({ code: 0 });
  } finally {
    await deployment.destroy();
  }
});

it('forgets again what it had missed, though the removal watermark had gone back to an older one before', async () => {
  const deployment = await newDeployment(SINGLE);
  try {
    await deployment.start();
    const tenant = newTenant();
    const alice = new User(
      { url: deployment.urls[0] } as never,
      await deployment.token({ tenant, principal: 'alice' }),
    );
    await ok(alice.append('forgotten', ['top-secret'], { durability: 'projected' }));
    const [postgres, [nats]] = [deployment.member('postgres'), deployment.brokers];
    await postgres.stop();
    const putBack = saveFolder(postgres.store);
    await postgres.start();

    await eventually(() => ok(alice.erase('forgotten', { forget: true })));
    await eventually(async () => (await storedCommits(deployment as never, tenant, 'forgotten')).log === 0);
    await eventually(() =>
      sql(deployment, 'DELETE FROM disposals WHERE done RETURNING 1').then((rows) => rows.length > 0),
    );
    const mark = '$KV.sessionlog_meta.removed.0';
    await withNats(deployment.natsUrl, (manager) => manager.jetstream().publish(mark, '{"format":1,"position":0}'));
    await nats.kill();
    await nats.start();
    await eventually(() =>
      withNats(deployment.natsUrl, async ({ streams }) => {
        const message = await streams.getMessage('KV_sessionlog_meta', { last_by_subj: mark });
        return message.json<{ position: number }>().position > 0;
      }),
    );

    await postgres.kill();
    putBack();
    await postgres.start();
    expect(await eventually(() => alice.data('forgotten'))).toEqual([]);
  } finally {
    await deployment.destroy();
  }
});
