import { DAY_MS as DAY, sessionHashOf } from '#domain';
import { eventually, startCli } from '../../support';
import { ok, pauseProjector, sql } from '../../support/api';
import { storedCommits, whileLocked, without } from '../../support/stored';
import { useTimedStack } from '../../support/timed-stack';
import { claims, keeping, lost, range, retained, unknown } from './shorthand';

const timed = useTimedStack();
const ONLY_THE_LEDGER = { log: 1, postgres: 1 };
const NOTHING = { log: 0, postgres: 0 };

async function setUp(policy = keeping(30)) {
  const tenant = await timed.tenant(policy);
  const stored = (ref: string) => storedCommits(timed.stack, tenant.name, ref);
  const disposalsOf = (ref: string) =>
    `SELECT FROM disposals WHERE session_hash = '${sessionHashOf({ tenant: tenant.name, principal: 'alice', ref })}'`;
  const disposalsQueued = (ref: string, count = 1) =>
    eventually(async () => (await sql(timed.stack, disposalsOf(ref))).length === count);
  return { ...tenant, stored, disposalsOf, disposalsQueued };
}

it('hides an erased session at once while the projector is paused, and drops its rows afterwards', async () => {
  const { alice, admin, stored } = await setUp();
  for (const ref of ['main', 'forgotten', 'kept']) {
    await ok(alice.append(ref, ['one'], { create: { labels: { name: ref } }, durability: 'projected' }));
  }
  const resume = await pauseProjector(timed.stack);
  try {
    await ok(alice.append('main', ['two']));
    await ok(alice.erase('main'));
    await ok(alice.erase('forgotten', { forget: true }));

    expect([await claims(alice), await claims(alice, 'forgotten')]).toEqual([lost(2, [], 'erased'), unknown]);
    const view = await ok(alice.view('main'));
    expect([view.labels, view.erasure]).toEqual([{}, 'pending']);
    for (const list of await Promise.all([ok(alice.list()), ok(admin.get('/v1/admin/sessions'))])) {
      expect(list).toMatchObject({ stale: true, sessions: [{ ref: 'kept' }] });
    }
    expect(await stored('main')).toEqual({ log: 3, postgres: 1 });
  } finally {
    await resume();
  }
  await eventually(async () => (await ok(alice.view('main'))).erasure === 'done');
  await eventually(async () => expect(await stored('main')).toEqual({ log: 2, postgres: 2 }));
  await eventually(async () => expect(await stored('forgotten')).toEqual(NOTHING));
});

it("frees a forgotten session's place in the quota before its bytes are gone", async () => {
  const { alice, setPolicy } = await setUp();
  await setPolicy({ max_sessions_per_principal: 1 });
  await ok(alice.append('main', ['one']));
  await without('disposal', timed.stack, async () => {
    await ok(alice.erase('main', { forget: true }));
    await eventually(() => ok(alice.append('next', ['one'])));
    expect((await alice.append('one too many', ['one'])).body.code).toBe('QUOTA_EXCEEDED');
  });
});

it("does not take an earlier life's erasure for the present one", async () => {
  const { alice, stored, disposalsOf, disposalsQueued } = await setUp();
  await without('disposal', timed.stack, async () => {
    await ok(alice.append('main', ['first life']));
    await ok(alice.erase('main'));
    await ok(alice.erase('main', { forget: true }));
    await ok(alice.append('main', ['second life']));
    await ok(alice.erase('main'));
    await disposalsQueued('main', 3);
    const last = disposalsOf('main').replace('SELECT', 'SELECT max(position)');
    await sql(timed.stack, `UPDATE disposals SET due_at = ${timed.now() + DAY} WHERE position = (${last})`);
  });
  await eventually(async () => (await sql(timed.stack, `${disposalsOf('main')} AND done`)).length === 2);
  expect([(await ok(alice.view('main'))).erasure, (await stored('main')).log]).toEqual(['pending', 2]);
  timed.advance(DAY);
  await eventually(async () => (await ok(alice.view('main'))).erasure === 'done');
});

it('purges nothing of a session whose bytes are still to be overwritten, and goes on with the others', async () => {
  const { alice, stored, disposalsOf, disposalsQueued, setPolicy } = await setUp();
  const refs = ['mended', 'plain'];
  for (const ref of refs) await ok(alice.append(ref, ['one']));
  const rowsOf = (ref: string) => disposalsOf(ref).replace('SELECT ', '');

  await without('disposal', timed.stack, async () => {
    timed.advance(20 * DAY);
    await setPolicy(keeping(10));
    for (const ref of refs) await disposalsQueued(ref);
    // What a mend leaves behind, with a turn that never comes.
    const leftover = `session_hash, 0, commit, at, tenant_hash, owner_hash, shard, 'superseded', ${Number.MAX_SAFE_INTEGER}, false`;
    await sql(timed.stack, `INSERT INTO disposals SELECT ${leftover} ${rowsOf('mended')}`);
  });
  for (const ref of refs)
    await eventually(async () => (await sql(timed.stack, `${disposalsOf(ref)} AND due_at = 1`)).length === 0);
  expect(await Promise.all(refs.map(stored))).toEqual([{ log: 2, postgres: 1 }, ONLY_THE_LEDGER]);

  await sql(timed.stack, `DELETE ${rowsOf('mended')} AND kind = 'superseded'`);
  await eventually(async () => expect(await stored('mended')).toEqual(ONLY_THE_LEDGER));
});

it.each([
  ['in the middle of an erasure', 205],
  ['between an erasure and the note that it is done', 1],
])(
  'finishes everything after kill -9 %s, with other work at each earlier step',
  async (_, appends) => {
    const { name, alice, stored, disposalsOf, disposalsQueued, setPolicy } = await setUp();
    await ok(alice.append('pruned', ['one']));
    timed.advance(20 * DAY);
    for (const seq of range(1, appends)) await ok(alice.append('main', [`${seq}`]));
    for (const ref of ['forgotten', 'unprojected', 'kept']) await ok(alice.append(ref, ['one']));

    let killed;
    await without('disposal', timed.stack, async () => {
      await ok(alice.erase('main'));
      await ok(alice.erase('forgotten', { forget: true }));
      await setPolicy(keeping(10));
      await disposalsQueued('pruned');

      // The first disposal does one turn's work, and then waits for its row.
      let rowLocked = false;
      killed = whileLocked(timed.stack, `BEGIN; ${disposalsOf('main')} FOR UPDATE`, async () => {
        rowLocked = true;
        const waiting =
          "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE 'UPDATE disposals%'";
        await eventually(async () => (await sql(timed.stack, waiting)).length > 0, { timeoutMs: 200_000 });
        await whileLocked(timed.stack, 'BEGIN; SELECT FROM checkpoints FOR UPDATE', async () => {
          await ok(alice.erase('unprojected'));
          timed.stack.up.child.kill('SIGKILL');
          await new Promise((resolve) => timed.stack.up.child.once('exit', resolve));
          // Postgres would still carry out the statements that it has been sent.
          await sql(
            timed.stack,
            "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE wait_event_type = 'Lock'",
          );
        });
      });
      await eventually(() => rowLocked);
    });
    await killed;
    await timed.start();

    const reader = (await timed.tenant(undefined, name)).alice;
    const refs = ['main', 'unprojected', 'pruned', 'forgotten', 'kept'];
    const answers = [lost(appends, [], 'erased'), lost(1, [], 'erased'), lost(1), unknown, retained(1)];
    expect(await Promise.all(refs.map((ref) => claims(reader, ref)))).toEqual(answers);
    const erasedAndDone = { log: 2, postgres: 2 };
    await eventually(async () =>
      expect(await Promise.all(refs.map(stored))).toEqual([
        erasedAndDone,
        erasedAndDone,
        ONLY_THE_LEDGER,
        NOTHING,
        { log: 1, postgres: 1 },
      ]),
    );
    expect(await ok(reader.view('main'))).toMatchObject({ erasure: 'done' });
  },
  400_000,
);

it('prunes each due session once, over several batches, with several copies of which one is killed', async () => {
  const { alice, stored } = await setUp();
  const refs = range(1, 120).map(String);
  const env = { ...timed.stack.env, ...timed.clockEnv, SESSIONLOG_SWEEP_SECONDS: '0.05' };
  const copies = [1, 2].map(() => startCli(['serve', 'retention'], { env }));
  try {
    await Promise.all(refs.map((ref) => ok(alice.append(ref, ['old']))));
    timed.advance(20 * DAY);
    await Promise.all(refs.map((ref) => ok(alice.append(ref, ['new']))));
    await Promise.all(copies.map((copy) => copy.printed(/is ready/)));

    const ofTenant = 'FROM sessions WHERE ref = ANY($1)';
    const pruned = async () => (await sql(timed.stack, `SELECT ${ofTenant} AND removed_through = 1`, [refs])).length;
    timed.advance(11 * DAY);
    await eventually(async () => (await pruned()) > 0, { everyMs: 5 });
    await copies[0].stop('SIGKILL');
    await eventually(async () => (await pruned()) === refs.length);
    await eventually(async () => (await sql(timed.stack, 'SELECT FROM disposals WHERE NOT done')).length === 0);

    expect(await sql(timed.stack, `SELECT DISTINCT commit::integer ${ofTenant}`, [refs])).toEqual([{ commit: 3 }]);
    for (const ref of ['1', '60', '120']) {
      expect([await claims(alice, ref), await stored(ref)]).toEqual([lost(1, [2]), { log: 2, postgres: 2 }]);
    }
  } finally {
    await Promise.all(copies.map((copy) => copy.stop()));
  }
}, 300_000);
