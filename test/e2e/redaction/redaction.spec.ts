import { DRAFT_STREAM, draftSubjects } from '#broker';
import { digest } from '#domain';
import { eventually } from '../../support';
import { ok, refusal, sessionPath, Tenant, User } from '../../support/api';
import { withNats } from '../../support/stored';
import { redact, redactFully, untilDone } from './shorthand';

const secret = { type: 'message', role: 'user', id: 'm2', time: '2020-01-01T00:00:00Z', data: 'hunter2' };

async function setUp() {
  const tenant = new Tenant();
  const [alice, admin] = [await tenant.user('alice'), await tenant.admin()];
  const receipt = await ok(alice.append('main', ['before', secret, 'after'], { key: 'first' }));
  return { tenant, alice, admin, receipt };
}

it.concurrent('takes the data of one event of a batch, and leaves all else as it was', async () => {
  const { alice } = await setUp();
  const before = await ok(alice.read('main'));
  expect([before.redactions, await ok(alice.view('main'))]).toMatchObject([0, { redaction: null, redactions: 0 }]);

  expect(await redact(alice, [2])).toMatchObject({ status: 202, body: { redaction: 'pending', redactions: 1 } });
  const [first, second, third] = before.events;
  const events = [first, { ...second, data: null, redacted: true }, third];
  const expected = { ...before, events, redactions: 1, retention: expect.anything() };
  expect(await ok(alice.read('main'))).toEqual(expected);
  await untilDone(alice);
  expect(await ok(alice.read('main'))).toEqual(expected);
  expect(await alice.data('main', { after: second.cursor })).toEqual(['after']);
  expect(await alice.data('main', { id: 'm2' })).toEqual([null]);
});

it.concurrent('counts each event once, however often it is named, and takes more of the same batch', async () => {
  const { alice } = await setUp();
  await redactFully(alice, [2, 2]);
  expect(await ok(redact(alice, [2]))).toEqual({ redaction: 'done', redactions: 1 });
  expect(await alice.nats('session.redact', { ref: 'main', seqs: [3, 2] })).toMatchObject({ data: { redactions: 2 } });
  await untilDone(alice);
  expect(await alice.data('main')).toEqual(['before', null, null]);
});

it.concurrent('replays a retry of the append, which restores nothing', async () => {
  const { alice, receipt } = await setUp();
  await ok(redact(alice, [2]));
  const retry = (...events) => alice.append('main', events, { key: 'first' });
  expect(await ok(retry('before', secret, 'after'))).toEqual({ ...receipt, replayed: true });
  await untilDone(alice);
  expect(await ok(retry('before', secret, 'after'))).toEqual({ ...receipt, replayed: true });
  expect((await refusal(retry('other', secret, 'after'))).code).toBe('IDEMPOTENCY_KEY_REUSED');
  expect(await alice.data('main')).toEqual(['before', null, 'after']);
});

it.concurrent('reaches previews, shares and exports at once, and later forks but not earlier ones', async () => {
  const { tenant, alice, admin } = await setUp();
  const share = new User(tenant.stack, (await ok(alice.post(sessionPath('main', '/shares'), {}))).token);
  await ok(alice.post(sessionPath('main', '/fork'), { to: 'earlier' }));
  const previews = async () => (await ok(alice.list({ include: 'last_message', prefix: 'main' }))).sessions;
  await eventually(async () => expect(await previews()).toMatchObject([{ last_message: { text: 'after' } }]));

  await ok(redact(alice, [2, 3]));
  expect(JSON.stringify(await previews())).not.toContain('after');
  expect(await ok(share.read('main'))).toMatchObject({ redactions: 2, events: [{}, { data: null }, { data: null }] });
  await ok(alice.post(sessionPath('main', '/fork'), { to: 'later' }));
  expect(await ok(alice.read('later'))).toMatchObject({
    redactions: 2,
    events: [{}, { data: null, redacted: true }, {}],
  });
  expect(await alice.data('earlier')).toEqual(['before', 'hunter2', 'after']);
  expect((await admin.export('alice')).text.match(/hunter2/g)).toHaveLength(1);
});

it.concurrent('tells live readers, but only of events that they may read', async () => {
  const { tenant, alice } = await setUp();
  const { token } = await ok(alice.post(sessionPath('main', '/shares'), { through_seq: 2 }));
  const tails = [await alice.tail('main'), await new User(tenant.stack, token).tail('main')];
  for (const tail of tails) await tail.until('caught_up');

  await ok(redact(alice, [3, 2]));
  expect(await Promise.all(tails.map((tail) => tail.until('redacted')))).toEqual([{ seqs: [2, 3] }, { seqs: [2] }]);
  await ok(alice.append('main', ['more']));
  await tails[0].until('event', 4);
  expect(tails[0].named('redacted')).toHaveLength(1);
});

it.concurrent('leaves a run its lease, and drops the drafts of ended ones', async () => {
  const { tenant, alice } = await setUp();
  const start = async () => {
    const { lease } = await ok(alice.post(sessionPath('main', '/lease'), { holder: 'runner', force: true }));
    await ok(alice.post(sessionPath('main', '/draft'), { lease, first_index: 0, chunks: ['hunter2'] }));
    return lease;
  };
  const [, lease] = [await start(), await start()];
  await ok(redact(alice, [2]));
  const draft = (epoch) => ok(alice.get(sessionPath('main', '/draft'), { epoch }));
  expect([await draft(1), await draft(2)]).toMatchObject([{ state: 'gone' }, { state: 'open' }]);
  await untilDone(alice);
  const subjects_filter = draftSubjects('draft', digest(tenant.name));
  const { state } = await withNats(tenant.stack, async (nats) =>
    (await nats.jetstreamManager()).streams.info(DRAFT_STREAM, { subjects_filter }),
  );
  expect(Object.keys(state.subjects)).toEqual([expect.stringMatching(/\.2$/)]);
  expect(await ok(alice.append('main', ['answer'], { lease }))).toMatchObject({ last_seq: 4 });
});

it.concurrent('is refused under a hold, and audited either way', async () => {
  const { alice, admin } = await setUp();
  const query = { principal: 'alice' };
  await ok(admin.put('/v1/admin/sessions/main/hold', { reason: 'A dispute' }, query));
  expect((await refusal(redact(alice, [2]))).code).toBe('ON_HOLD');
  expect(await alice.data('main')).toContain('hunter2');
  await ok(admin.delete('/v1/admin/sessions/main/hold', query));
  await ok(redact(admin, [2], 'main', query));

  await eventually(async () =>
    expect((await ok(admin.get('/v1/admin/audit', { action: 'session.redact' }))).entries).toMatchObject([
      { actor: 'root', principal: 'alice', ref: 'main', outcome: 'ok', details: { seqs: [2], events: 1 } },
      { actor: 'alice', code: 'ON_HOLD' },
    ]),
  );
});

it.concurrent('takes 1,000 events, and refuses what it cannot do in full', async () => {
  const { alice } = await setUp();
  const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);
  await ok(alice.append('main', upTo(998).map(String)));
  for (const seqs of [undefined, [], [0], ['2'], [1.5], 2, [2, 1002], upTo(1001)])
    expect([seqs, (await refusal(redact(alice, seqs))).code]).toEqual([seqs, 'INVALID_REQUEST']);
  expect((await refusal(redact(alice, [1], 'absent'))).code).toBe('NOT_FOUND');
  expect(await ok(alice.view('main'))).toMatchObject({ redactions: 0 });

  await redactFully(alice, upTo(1000));
  expect(await alice.data('main', { from_seq: 999 })).toEqual([null, null, '998']);
});
