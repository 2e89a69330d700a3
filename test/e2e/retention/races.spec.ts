import { DAY_MS as DAY } from '#domain';
import { eventually, startStack } from '../../support';
import { ok, Tenant } from '../../support/api';
import { claims, keeping, liftHold, lost, placeHold, range, retained } from './shorthand';

const AT_ONCE = 1 / DAY;

// The more often it sweeps, the more races there are.
const started = startStack({ env: { SESSIONLOG_SWEEP_SECONDS: '0.2' } });
afterAll(async () => (await started).stop());

async function setUp(policy: object) {
  const tenant = new Tenant(await started);
  const [alice, admin] = [await tenant.user(), await tenant.admin()];
  const setPolicy = (patch: object) => ok(admin.put('/v1/admin/policy', patch));
  await setPolicy(policy);
  return { alice, admin, setPolicy };
}

/** Each acknowledged event is there, under its `seq`, or is inside `missing`. Returns how many are missing. */
async function expectAccounted(alice, ref: string, acknowledged: Map<number, string>) {
  const { events, missing } = await ok(alice.read(ref, { generation: 'all', limit: 500 }));
  const goneSeq = missing?.to_seq ?? 0;
  const expected = range(goneSeq + 1, acknowledged.size).map((seq) => ({ seq, data: acknowledged.get(seq) }));
  expect(events).toMatchObject(expected);
  return goneSeq;
}

it.concurrent(
  'loses no append to a prune unreported',
  async () => {
    const { alice, admin } = await setUp(keeping(AT_ONCE));
    const prunedThrough = new Set<number>();
    const acknowledged = new Map<number, string>();
    // A hold stops the hiding, so what is missing under one has really been pruned.
    await eventually(
      async () => {
        for (const data of [`${acknowledged.size}a`, `${acknowledged.size}b`]) {
          acknowledged.set((await ok(alice.append('main', [data]))).last_seq, data);
        }
        await ok(placeHold(admin));
        prunedThrough.add(await expectAccounted(alice, 'main', acknowledged));
        await ok(liftHold(admin));
        return prunedThrough.size > 3;
      },
      { everyMs: 100, timeoutMs: 150_000 },
    );
    await ok(placeHold(admin));
    await expectAccounted(alice, 'main', acknowledged);
  },
  180_000,
);

it.concurrent('orders every append before or after an erasure', async () => {
  const { alice } = await setUp(keeping(null));
  const acknowledged = new Map<number, string>();
  const append = async (data: string) => {
    const receipt = await ok(alice.append('main', [data]));
    acknowledged.set(receipt.last_seq, data);
    return receipt;
  };
  for (const round of range(1, 6)) {
    await append(`${round}`);
    const [a, , b, c] = await Promise.all([
      append(`${round}a`),
      ok(alice.erase('main')),
      append(`${round}b`),
      append(`${round}c`),
    ]);
    const survivors = [a, b, c].filter(({ generation }) => generation > round);
    expect(await expectAccounted(alice, 'main', acknowledged)).toBe(acknowledged.size - survivors.length);
  }
  const before = await claims(alice);
  await eventually(async () => (await ok(alice.view('main'))).erasure === 'done');
  expect(await claims(alice)).toEqual(before);
});

it.concurrent('gives an append that races forget=true to the old life or the new, and says which', async () => {
  const { alice, admin } = await setUp(keeping(null));
  const races = [];
  for (const ref of range(1, 8).map(String)) {
    const old = await ok(alice.append(ref, ['old']));
    const [before, , after] = await Promise.all([
      ok(alice.append(ref, ['a'])),
      ok(alice.erase(ref, { forget: true })),
      ok(alice.append(ref, ['b'])),
    ]);
    races.push({ ref, old, receipts: { a: before, b: after } });
  }
  await eventually(async () => (await ok(admin.get('/v1/admin/principals/alice'))).erasures_pending === 0);

  for (const { ref, old, receipts } of races) {
    const survivors = Object.keys(receipts).filter((data) => receipts[data].session_id !== old.session_id);
    expect((await alice.data(ref)).sort()).toEqual(survivors);
    for (const [data, { cursor }] of Object.entries(receipts)) {
      expect((await alice.read(ref, { after: cursor })).status).toBe(survivors.includes(data) ? 200 : 410);
    }
  }
});

it.concurrent('never forgets a session that an append has just reached', async () => {
  const { alice } = await setUp(keeping(null, { ledger_ttl_days: AT_ONCE }));
  const refs = range(1, 24).map(String);
  for (const ref of refs) await ok(alice.put(`/v1/sessions/${ref}`, {}));
  // The sweep has begun on these empty sessions, oldest first. The appends meet it from the other end.
  await eventually(async () => (await alice.view('1')).status === 404, { everyMs: 1 });
  await Promise.all(refs.toReversed().map((ref) => ok(alice.append(ref, ['kept']))));

  await ok(alice.put('/v1/sessions/later', {}));
  await eventually(async () => (await alice.view('later')).status === 404);
  for (const ref of refs) expect(await claims(alice, ref)).toEqual(retained(1));
});

it.concurrent('keeps whatever a hold reported as there, when it races a prune', async () => {
  const { alice, admin, setPolicy } = await setUp(keeping(null));
  const refs = range(1, 24).map(String);
  for (const ref of refs) await ok(alice.append(ref, ['one']));
  await setPolicy(keeping(AT_ONCE, { ledger_ttl_days: 1 }));

  const views = [];
  for (const ref of refs.toReversed()) views.push(await ok(placeHold(admin, ref)));
  await setPolicy(keeping(AT_ONCE, { ledger_ttl_days: AT_ONCE }));
  await ok(alice.append('later', ['one']));
  await eventually(async () => (await alice.view('later')).status === 404);

  for (const { ref, availability } of views) {
    expect(await claims(alice, ref)).toEqual(availability === 'retained' ? retained(1) : lost(1));
  }
});
