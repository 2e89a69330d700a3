import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { eventually, type Stack, startStack } from '../../support';
import { ok, refusal, Tenant } from '../../support/api';
import { filesHolding, storedCommits, tablesHolding } from '../../support/stored';
import { claims, keeping, liftHold, lost, placeHold, retained, unknown } from './shorthand';

// Its own stack, since the searches go through every file and every row.
let stack: Stack;
beforeAll(async () => void (stack = await startStack()), 300_000);
afterAll(() => stack?.stop());

const blocksHolding = (marker: string) => filesHolding(join(stack.dataDir, 'nats'), marker);

async function setUp() {
  const tenant = new Tenant(stack);
  const [alice, admin] = [await tenant.user('alice', 'read write bindings'), await tenant.admin()];
  await ok(admin.put('/v1/admin/policy', keeping(null)));
  return { tenant, alice, admin };
}

/** Puts the marker wherever a caller's content can go, and checks that the searches find it. */
async function leaveMarker(alice, ref = 'main') {
  const marker = randomUUID();
  await ok(alice.append(ref, [marker], { create: { labels: { [marker]: marker } } }));
  await ok(alice.post(`/v1/sessions/${ref}/lease`, { holder: marker }));
  await ok(alice.reset(ref));
  await ok(alice.append(ref, [{ type: marker, role: marker, id: marker, data: 1 }], { key: marker }));
  const tables = ['commits', 'feed_changes', 'leases', 'message_texts', 'sessions'];
  await eventually(async () => expect(await tablesHolding(stack, marker)).toEqual(tables));
  await eventually(async () => expect(await blocksHolding(marker)).toContainEqual(expect.stringMatching(/\.blk$/)));
  return marker;
}

it.concurrent('makes events, labels and bindings unreadable at once, and goes on counting', async () => {
  const { alice } = await setUp();
  const first = await ok(alice.append('main', ['one'], { create: { labels: { name: 'Ada' } } }));
  await ok(alice.append('main', ['two']));
  await alice.nats('binding.put', { ref: 'main', provider: 'cli', binding: { provider_session_id: 'p1' } });

  expect(await alice.erase('main')).toMatchObject({ status: 202, body: { erasure: 'pending' } });
  expect(await claims(alice)).toEqual(lost(2, [], 'erased'));
  expect(await ok(alice.messages('main'))).toMatchObject({ messages: [], availability: 'aged_out', reason: 'erased' });
  expect(await refusal(alice.read('main', { after: first.cursor }))).toMatchObject({
    missing: { from_seq: 2, to_seq: 2 },
  });
  expect((await alice.nats('binding.resolve', { ref: 'main', provider: 'cli', current: {} })).data).toEqual({
    decision: 'none',
  });
  const view = await ok(alice.view('main'));
  expect([view.labels, view.generation, view.session_id === first.session_id]).toEqual([{}, 2, false]);
  expect((await ok(alice.list())).sessions).toEqual([]);

  await ok(alice.append('main', ['three']));
  expect(await claims(alice)).toEqual(lost(2, [3], 'erased'));
  expect(await claims(alice, 'main', { generation: 'current' })).toEqual(retained(3));
  await eventually(async () =>
    expect((await ok(alice.list())).sessions).toMatchObject([{ ref: 'main', erasure: 'done' }]),
  );
  expect(await alice.data('main')).toEqual(['three']);
});

it.concurrent('leaves a marker in no block file and no row by the time it says done', async () => {
  const { alice } = await setUp();
  const marker = await leaveMarker(alice);
  await ok(alice.append('neighbour', ['stays']));
  await ok(alice.erase('main'));

  await eventually(async () => (await ok(alice.view('main'))).erasure === 'done', { everyMs: 5 });
  expect(await Promise.all([blocksHolding(marker), tablesHolding(stack, marker)])).toEqual([[], []]);
  expect(await alice.data('neighbour')).toEqual(['stays']);
});

it.concurrent("erases a principal's sessions that are not on hold, ledger and all", async () => {
  const { tenant, alice, admin } = await setUp();
  const bob = await tenant.user('bob');
  const marker = await leaveMarker(alice);
  for (const [user, ref] of [
    [alice, 'held'],
    [bob, 'main'],
    [alice, 'newest'],
  ] as const)
    await ok(user.append(ref, ['one']));
  await ok(placeHold(admin, 'held'));

  expect(await admin.delete('/v1/admin/principals/alice')).toMatchObject({ status: 202, body: { erased: 2, held: 1 } });
  expect(await Promise.all([claims(alice), claims(alice, 'newest'), claims(alice, 'held'), claims(bob)])).toEqual([
    unknown,
    unknown,
    retained(1),
    retained(1),
  ]);
  await eventually(async () =>
    expect(await ok(admin.get('/v1/admin/principals/alice'))).toEqual({ sessions: 1, held: 1, erasures_pending: 0 }),
  );
  expect(await Promise.all([blocksHolding(marker), tablesHolding(stack, marker)])).toEqual([[], []]);
  expect(await storedCommits(stack, tenant.name, 'main')).toEqual({ log: 0, postgres: 0 });
  const { entries } = await ok(admin.get('/v1/admin/audit', { action: 'session.erase' }));
  expect(entries.map(({ actor, ref }) => `${actor} ${ref}`).sort()).toEqual(['root main', 'root newest']);
});

it.concurrent('frees the ref at once with forget=true, and nothing of the old life fits the new', async () => {
  const { tenant, alice } = await setUp();
  const old = await ok(alice.append('main', ['old'], { key: 'k' }));
  const { lease } = await ok(alice.post('/v1/sessions/main/lease', { holder: 'runner' }));
  await ok(alice.erase('main', { forget: true }));
  expect((await refusal(alice.view('main'))).code).toBe('NOT_FOUND');

  const fresh = await ok(alice.append('main', ['new'], { key: 'k', expected_seq: 0 }));
  expect([fresh.generation, fresh.replayed, fresh.session_id === old.session_id]).toEqual([1, false, false]);
  await ok(alice.post('/v1/sessions/main/lease', { holder: 'runner' }));
  expect((await refusal(alice.append('main', ['x'], { lease }))).code).toBe('PERMISSION_DENIED');
  expect(await refusal(alice.read('main', { after: old.cursor }))).toMatchObject({ code: 'DATA_LOSS', missing: null });
  await eventually(async () =>
    expect(await storedCommits(stack, tenant.name, 'main')).toEqual({ log: 2, postgres: 2 }),
  );
  expect(await alice.data('main')).toEqual(['new']);
});

it.concurrent('is refused under a hold, whose reason only admins see', async () => {
  const { alice, admin } = await setUp();
  await ok(alice.append('main', ['one']));
  expect(await ok(placeHold(admin))).toMatchObject({ hold: true, hold_reason: 'Case 7' });
  const view = await alice.view('main');
  expect([view.body.hold, view.text.includes('Case 7')]).toEqual([true, false]);
  expect((await refusal(liftHold(alice))).code).toBe('PERMISSION_DENIED');

  for (const attempt of [
    alice.erase('main'),
    alice.erase('main', { forget: true }),
    admin.erase('main', { principal: 'alice' }),
  ]) {
    expect(await refusal(attempt)).toMatchObject({ status: 409, code: 'ON_HOLD' });
  }
  expect(await claims(alice)).toEqual(retained(1));
  await ok(liftHold(admin));
  await ok(alice.erase('main'));
});

it("overwrites a session that shares several of the stream's blocks with another", async () => {
  const { alice } = await setUp();
  const [marker, filler] = [randomUUID(), 'x'.repeat(3 * 1024 * 1024)];
  for (let round = 0; round < 4; round++) {
    await ok(alice.append('main', [marker]));
    await ok(alice.append('neighbour', [filler]));
  }
  await eventually(async () => (await blocksHolding(marker)).length > 1);
  await ok(alice.erase('main'));
  await eventually(async () => (await ok(alice.view('main'))).erasure === 'done');
  expect(await blocksHolding(marker)).toEqual([]);
  expect((await alice.data('neighbour', { from_seq: 4 }))[0]).toHaveLength(filler.length);
});
