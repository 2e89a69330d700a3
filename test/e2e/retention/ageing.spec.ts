import { DAY_MS as DAY, HOUR_MS as HOUR } from '#domain';
import { eventually } from '../../support';
import { ok, refusal } from '../../support/api';
import { storedCommits, without } from '../../support/stored';
import { useTimedStack } from '../../support/timed-stack';
import { claims, keeping, liftHold, lost, placeHold, retained, unknown } from './shorthand';

const timed = useTimedStack();

/** Events 1 and 2 are 20 days old, and event 3 is new. */
async function oldAndNew(policy = keeping(30)) {
  const tenant = await timed.tenant(policy);
  const first = await ok(tenant.alice.append('main', ['one']));
  await ok(tenant.alice.append('main', ['two']));
  timed.advance(20 * DAY);
  const last = await ok(tenant.alice.append('main', ['three']));
  return { ...tenant, first, last, stored: () => storedCommits(timed.stack, tenant.name, 'main') };
}

describe.each([
  ['event', lost(1, [2, 3])],
  ['generation', retained(1, 2, 3)],
])('with unit %s', (unit, whenOnlyTheFirstIsOld) => {
  it.each([true, false])('a session goes retained, partial, aged_out and is forgotten; sweeps: %s', async (sweeps) => {
    const { name, alice } = await timed.tenant(keeping(30, { unit, ledger_ttl_days: 100 }));
    const stored = () => storedCommits(timed.stack, name, 'main');
    const expectAfter = async (days: number, expected) => {
      timed.advance(days * DAY);
      if (sweeps) await timed.swept();
      expect(await claims(alice)).toEqual(expected);
      const { availability } = expected;
      expect(await ok(alice.view('main'))).toMatchObject({ availability, last_seq: 3 });
      await eventually(async () =>
        expect((await ok(alice.list({ availability }))).sessions).toMatchObject([{ availability }]),
      );
    };
    const age = async () => {
      await ok(alice.append('main', ['one']));
      timed.advance(10 * DAY);
      await ok(alice.append('main', ['two']));
      await ok(alice.reset('main'));
      timed.advance(10 * DAY);
      await ok(alice.append('main', ['three']));

      await expectAfter(9, retained(1, 2, 3));
      await expectAfter(2, whenOnlyTheFirstIsOld);
      await expectAfter(10, lost(2, [3]));
      expect(await claims(alice, 'main', { generation: 1 })).toEqual(lost(2));
      expect(await claims(alice, 'main', { generation: 'current' })).toEqual(retained(3));
      await expectAfter(10, lost(3));
      await eventually(async () =>
        expect(await stored()).toEqual(sweeps ? { log: 1, postgres: 1 } : { log: 4, postgres: 4 }),
      );
    };
    await (sweeps ? age() : without('sweep', timed.stack, age));

    await timed.swept();
    await expectAfter(99, lost(3));
    timed.advance(2 * DAY);
    await eventually(async () => expect(await claims(alice)).toEqual(unknown));
    await eventually(async () => expect(await stored()).toEqual({ log: 0, postgres: 0 }));
    expect(await ok(alice.append('main', ['anew']))).toMatchObject({ first_seq: 1, generation: 1 });
  });
});

it("does not move the cursor of one generation's empty page over a gap in the next", async () => {
  const { alice } = await timed.tenant(keeping(30));
  await without('sweep', timed.stack, async () => {
    const { cursor } = await ok(alice.append('main', ['one']));
    await ok(alice.reset('main'));
    await ok(alice.append('main', ['two']));
    timed.advance(31 * DAY);
    await ok(alice.append('main', ['three']));

    for (const position of [{ after: cursor }, { from_seq: 2 }, {}]) {
      const { events, next_cursor } = await ok(alice.read('main', { generation: 1, ...position }));
      expect(events).toEqual([]);
      expect(await refusal(alice.read('main', { after: next_cursor }))).toMatchObject({
        code: 'DATA_LOSS',
        missing: { from_seq: 2, to_seq: 2 },
      });
    }
  });
});

describe('a changed window', () => {
  it('brings back nothing that was pruned', async () => {
    const { alice, setPolicy, stored } = await oldAndNew(keeping(30));
    await setPolicy(keeping(10));
    await eventually(async () => expect(await stored()).toEqual({ log: 2, postgres: 2 }));
    await setPolicy(keeping(null));
    expect(await claims(alice)).toEqual(lost(2, [3]));
  });

  it.each([30, null])('can be put back to %s within the grace, and nothing is lost', async (days) => {
    const { alice, setPolicy } = await oldAndNew(keeping(days));
    await setPolicy({ retention: { message_ttl_days: 0.3 } });
    timed.advance(23 * HOUR);
    await timed.swept();
    expect(await claims(alice)).toEqual(lost(3));
    await setPolicy({ retention: { message_ttl_days: days } });
    await timed.swept();
    expect(await claims(alice)).toEqual(retained(1, 2, 3));
  });

  it('destroys once the grace is over', async () => {
    const { alice, setPolicy } = await oldAndNew();
    await setPolicy({ retention: { message_ttl_days: 10 } });
    timed.advance(25 * HOUR);
    await timed.swept();
    await setPolicy(keeping(30));
    expect(await claims(alice)).toEqual(lost(2, [3]));
  });

  it('is counted by a dry run, which changes nothing', async () => {
    const { alice, admin } = await oldAndNew();
    await ok(alice.append('new', ['x']));
    const dryRun = (retention) => eventually(() => ok(admin.put('/v1/admin/policy', { retention }, { dry_run: true })));
    const affected = (sessions_affected, events_affected) => ({ sessions_affected, events_affected });

    expect(await dryRun({ message_ttl_days: 10 })).toEqual(affected(1, 2));
    expect(await dryRun({ message_ttl_days: 10, unit: 'generation' })).toEqual(affected(0, 0));
    expect(await dryRun({ message_ttl_days: null })).toEqual(affected(0, 0));
    timed.advance(2 * DAY);
    expect(await dryRun({ message_ttl_days: 1 })).toEqual(affected(2, 4));
    await ok(placeHold(admin));
    expect(await dryRun({ message_ttl_days: 1 })).toEqual(affected(1, 1));
    expect(await ok(admin.get('/v1/admin/policy'))).toEqual(keeping(30));
    expect(await claims(alice, 'new')).toEqual(retained(1));
  });
});

describe.each([
  ['hidden', (work) => without('sweep', timed.stack, work)],
  ['pruned', (work) => work(() => timed.swept())],
])('when events are %s', (_, within) => {
  it('a cursor before the gap is DATA_LOSS, and its resume_cursor works', () =>
    within(async (settle) => {
      const { alice, first } = await oldAndNew();
      timed.advance(11 * DAY);
      await settle?.();
      const loss = await refusal(alice.read('main', { after: first.cursor }));
      expect(loss).toMatchObject({ status: 410, code: 'DATA_LOSS', missing: { from_seq: 2, to_seq: 2 } });
      expect(await refusal(alice.read('main', { from_seq: 2 }))).toMatchObject({ missing: loss.missing });
      expect(await alice.tailRefusal('main', { after: first.cursor })).toMatchObject({ missing: loss.missing });
      expect(await claims(alice, 'main', { after: loss.resume_cursor })).toEqual(lost(2, [3]));
      expect(await ok(alice.messages('main', { after: first.cursor }))).toMatchObject({
        missing: { from_seq: 1, to_seq: 2 },
        messages: [{ seq: 3 }],
      });
    }));

  it('a cursor at the end of an aged-out session has lost nothing', () =>
    within(async (settle) => {
      const { alice, last } = await oldAndNew();
      timed.advance(31 * DAY);
      await settle?.();
      expect(await claims(alice, 'main', { after: last.cursor })).toEqual(lost(3));
      await ok(alice.append('main', ['four']));
      expect(await alice.data('main', { after: last.cursor })).toEqual(['four']);
    }));

  it('a boundary that moves between two pages is reported, in either order', () =>
    within(async (settle) => {
      const { alice } = await oldAndNew();
      const forwards = await ok(alice.read('main', { limit: 1 }));
      const backwards = await ok(alice.read('main', { limit: 1, order: 'desc' }));
      expect(forwards).toMatchObject({ availability: 'retained', has_more: true });
      timed.advance(11 * DAY);
      await settle?.();
      expect((await refusal(alice.read('main', { after: forwards.next_cursor }))).missing).toEqual({
        from_seq: 2,
        to_seq: 2,
      });
      const loss = await refusal(alice.read('main', { after: backwards.next_cursor, order: 'desc' }));
      expect(loss.missing).toEqual({ from_seq: 1, to_seq: 2 });
      expect(await alice.data('main', { after: loss.resume_cursor, order: 'desc' })).toEqual([]);
    }));
});

describe('a legal hold', () => {
  it('stops hiding, pruning and forgetting until it is lifted', async () => {
    const { alice, admin } = await oldAndNew(keeping(30, { ledger_ttl_days: 1 }));
    await ok(alice.put('/v1/sessions/empty', {}));
    await ok(placeHold(admin, 'empty'));
    await without('sweep', timed.stack, async () => {
      timed.advance(99 * DAY);
      expect(await claims(alice)).toEqual(lost(3));
      await ok(placeHold(admin));
    });
    await timed.swept();
    expect(await claims(alice)).toEqual(retained(1, 2, 3));
    expect(await claims(alice, 'empty')).toEqual(retained());
    expect((await ok(alice.read('main'))).retention).toMatchObject({ policy: 'never_prune', source: 'legal_hold' });

    expect(await ok(liftHold(admin))).toMatchObject({ hold: false, availability: 'aged_out' });
    await ok(liftHold(admin, 'empty'));
    timed.advance(2 * DAY);
    await eventually(async () => expect(await claims(alice, 'empty')).toEqual(unknown));
  });

  it('does not undo a prune', async () => {
    const { alice, admin } = await oldAndNew();
    timed.advance(11 * DAY);
    await timed.swept();
    await ok(placeHold(admin));
    expect(await claims(alice)).toEqual(lost(2, [3]));
  });
});

it('prunes without disturbing a lease, labels or a binding', async () => {
  const { alice, setPolicy, stored } = await oldAndNew();
  await ok(alice.put('/v1/sessions/main', { labels: { app: 'chat' } }));
  await alice.nats('binding.put', { ref: 'main', provider: 'cli', binding: { provider_session_id: 'p1' } });
  const { lease } = await ok(alice.post('/v1/sessions/main/lease', { holder: 'runner', ttl_seconds: 3600 }));
  await setPolicy(keeping(1e-9));
  await eventually(async () => expect(await stored()).toEqual({ log: 1, postgres: 1 }));
  await setPolicy(keeping(null));

  expect(await ok(alice.append('main', ['four'], { lease }))).toMatchObject({ first_seq: 4 });
  expect((await ok(alice.view('main'))).labels).toEqual({ app: 'chat' });
  expect((await alice.nats('binding.resolve', { ref: 'main', provider: 'cli', current: {} })).data.decision).toBe(
    'reuse',
  );
});
