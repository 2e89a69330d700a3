import { operations, routes } from '#contracts';
import { DAY_MS, SECOND_MS } from '#domain';
import { eventually } from '../../support';
import { ok, refusal, sessionPath, Tenant, User } from '../../support/api';
import { keeping } from '../retention/shorthand';
import { numbers, startRun, useTwoCopies } from './copies';

const SHARES = '/v1/sessions/main/shares';
const { timed, tenant } = useTwoCopies(['replay', 'session-lifecycle']);

async function share(owner: User, body = {}) {
  const made = await ok(owner.post(SHARES, body));
  return { ...made, reader: new User(owner.stack, made.token) };
}
const isRefused = (reader: User) => eventually(async () => [401, 403].includes((await reader.read('main')).status));

describe('the token of a share of events 2 and 3', () => {
  let alice, reader, cursors, lease;
  const secret = (id: string) => ({ type: 'message', id, data: `SECRET ${id}` });
  beforeAll(async () => {
    ({ alice } = await tenant());
    await ok(alice.append('main', [secret('earlier')], { create: { title: 'Oslo', labels: { a: 'SECRET' } } }));
    await ok(alice.reset('main'));
    await ok(alice.append('main', ['two', 'three', secret('same batch')]));
    ({ reader } = await share(alice, { through_seq: 3 }));
    await ok(alice.append('main', [secret('same generation')]));
    await ok(alice.reset('main'));
    await ok(alice.patch(sessionPath('main'), { title: 'SECRET title' }));
    const run = await startRun(alice, { holder: 'SECRET holder', ttl_seconds: 3600 });
    ({ lease } = run);
    await Promise.all([ok(run.append(secret('next generation'))), ok(run.write(0, ['SECRET chunk']))]);
    await ok(alice.append('other', [secret('other')], { durability: 'projected' }));
    cursors = (await ok(alice.read('main', { generation: 'all' }))).events.map(({ cursor }) => cursor);
  });

  it('reads them, with the title as it was, as if the session ended there', async () => {
    for (const page of [await ok(reader.read('main')), (await reader.nats('events.read', { ref: 'main' })).data]) {
      const events = [{ data: 'two' }, { data: 'three' }];
      expect(page).toMatchObject({ title: 'Oslo', generation: 2, availability: 'retained', has_more: false, events });
      expect(page.next_cursor).toBe(cursors[2]);
    }
  });

  it('shows nothing else, with any parameters, on a page or a stream', async () => {
    const starts = [{}, ...cursors.map((after) => ({ after })), ...numbers(1, 9).map((from_seq) => ({ from_seq }))];
    const generations = [undefined, 'all', 'current', 1, 2, 3];
    const others = [{}, { order: 'desc' }, { order: 'desc', limit: 1 }, { id: 'same batch' }, { principal: 'alice' }];
    const seen = new Set();
    for (const query of starts.flatMap((start) => generations.map((generation) => ({ ...start, generation })))) {
      const reads = others.flatMap((more) =>
        [reader.read, reader.messages].map((get) => get('main', { ...query, ...more })),
      );
      for (const { text, body } of await Promise.all(reads)) {
        expect([query, text]).toEqual([query, expect.not.stringContaining('SECRET')]);
        for (const { seq } of body.events ?? body.messages ?? []) seen.add(seq);
        expect(body.last_seq ?? 3).toBe(3);
      }
      const tail = await reader.tail('main', { ...query, draft: true }).catch(() => undefined);
      await tail?.until('caught_up');
      for (const { name, body } of tail?.frames ?? []) if (name !== 'caught_up') seen.add(body.seq ?? name);
      tail?.close();
    }
    expect(seen).toEqual(new Set([2, 3]));
  });

  it('gets no frame of what happens later', async () => {
    const [tail, own] = await Promise.all([reader.tail('main', { draft: true }), alice.tail('main', { draft: true })]);
    await Promise.all([tail.until('caught_up'), own.until('caught_up')]);
    await ok(alice.post(sessionPath('main', '/draft'), { lease, first_index: 1, chunks: ['SECRET'] }));
    await ok(alice.append('main', [secret('live')], { lease }));
    await ok(alice.reset('main'));
    await own.until('rolled');
    await ok(reader.read('main'));
    expect(tail.frames.map(({ name }) => name)).toEqual(['event', 'event', 'caught_up']);
  });

  it('is refused on every other route and operation, and for every other session', async () => {
    const reads = ['events.read', 'messages.read', 'events.follow', 'blob.read'];
    for (const { method, route, operation } of routes.filter(({ operation }) => !reads.includes(operation))) {
      const path = route.split(' ')[1].replace(':ref', 'main').replace(/:\w+/, 'alice');
      const body = ['GET', 'DELETE'].includes(method) ? undefined : {};
      expect([operation, (await reader.request(method, path, { body })).status]).toEqual([operation, 403]);
    }
    for (const operation of Object.keys(operations)) {
      const { error } = await reader.nats(operation, { ref: reads.includes(operation) ? 'other' : 'main' });
      expect([operation, error?.code]).toEqual([operation, 'PERMISSION_DENIED']);
    }
  });
});

it('lists shares without their tokens, ends one with its open streams, and audits both', async () => {
  const { alice, elsewhere, admin } = await tenant();
  await ok(alice.append('main', ['one']));
  const [first, second] = [await share(alice), await share(alice, { ttl_seconds: 3600 })];
  expect(Date.parse(first.expires_at) - Date.parse(first.created_at)).toBe(30 * DAY_MS);
  const entry = ({ token, reader, ...rest }) => rest;
  expect(await ok(alice.get(SHARES))).toEqual({ shares: [entry(first), entry(second)] });

  const tail = await first.reader.tail('main');
  await tail.until('caught_up');
  expect((await elsewhere.delete(`${SHARES}/${first.id}`)).status).toBe(204);
  expect((await refusal(first.reader.read('main'))).code).toBe('PERMISSION_DENIED');
  expect((await tail.until('problem')).code).toBe('PERMISSION_DENIED');
  expect(await second.reader.data('main')).toEqual(['one']);
  expect((await refusal(alice.delete(`${SHARES}/${first.id}`))).code).toBe('NOT_FOUND');

  await eventually(async () => {
    const { text, body } = await admin.get('/v1/admin/audit');
    // The second DELETE has an entry too, as refused, if it went to a copy that still had the share in its cache.
    const done = body.entries.filter(({ action, outcome }) => action.startsWith('share.') && outcome === 'ok');
    const actions = done.map(({ action }) => action);
    expect([actions, text.includes(first.token)]).toEqual([['share.delete', 'share.create', 'share.create'], false]);
  });
});

it('outlives the token that made it, and ends when it expires', async () => {
  const { alice, name } = await tenant();
  await ok(alice.append('main', ['one']));
  const maker = await new Tenant(timed.stack, name).user(
    'alice',
    'read write',
    (timed.now() - Date.now()) / 1000 + 600,
  );
  const { reader } = await share(maker, { ttl_seconds: 7200 });
  timed.advance(3600 * SECOND_MS);
  expect([(await maker.read('main')).status, await reader.data('main')]).toEqual([401, ['one']]);
  timed.advance(3700 * SECOND_MS);
  expect([(await reader.read('main')).status, await ok(alice.get(SHARES))]).toEqual([401, { shares: [] }]);
});

it.each([
  ['an erasure', ({ alice }) => alice.erase('main')],
  ['an erasure that frees the ref', ({ alice }) => alice.erase('main', { forget: true })],
  ['the revocation of its principal', ({ admin }) => admin.post('/v1/admin/tokens/revoke', { principal: 'alice' })],
])('ends with %s, and shows nothing that is written afterwards', async (_, end) => {
  const made = await tenant();
  await ok(made.alice.append('main', ['one']));
  const { reader } = await share(made.alice);
  const tail = await reader.tail('main');
  await ok(end(made));
  await made.alice.append('main', ['anew']);
  await Promise.all([isRefused(reader), tail.ended]);
  expect(tail.events).toMatchObject([{ data: 'one' }]);
});

it('is subject to retention', async () => {
  const { alice, setPolicy } = await tenant();
  await setPolicy(keeping(10));
  await ok(alice.append('main', ['old']));
  timed.advance(6 * DAY_MS);
  await ok(alice.append('main', ['new']));
  const { reader } = await share(alice);
  timed.advance(6 * DAY_MS);
  await ok(alice.append('main', ['later']));
  expect(await ok(reader.read('main'))).toMatchObject({ availability: 'partial', events: [{ data: 'new' }] });
  expect((await refusal(alice.post(SHARES, { through_seq: 1 }))).code).toBe('DATA_LOSS');
  timed.advance(6 * DAY_MS);
  await timed.swept();
  const agedOut = { availability: 'aged_out', missing: { from_seq: 1, to_seq: 2 }, events: [] };
  expect(await ok(reader.read('main'))).toMatchObject(agedOut);
});

it('is capped, cut short and suspended by max_share_days', async () => {
  const { alice, setPolicy } = await tenant();
  await ok(alice.append('main', ['one']));
  const { reader, created_at, expires_at } = await share(alice, { ttl_seconds: 400 * 86_400 });
  expect(Date.parse(expires_at) - Date.parse(created_at)).toBe(365 * DAY_MS);
  timed.advance(2 * DAY_MS);
  for (const max_share_days of [0, 1]) {
    await setPolicy({ max_share_days });
    await isRefused(reader);
    if (max_share_days === 0) await eventually(async () => (await alice.post(SHARES, {})).status === 403);
    await setPolicy({ max_share_days: null });
    await eventually(() => ok(reader.read('main')));
  }
});

it('allows 32 for a session, however many are asked for at once, and counts none that is revoked', async () => {
  const { alice, admin, elsewhere } = await tenant();
  await ok(alice.append('main', ['one']));
  const answers = await Promise.all(numbers(0, 34).map((n) => (n % 2 ? alice : elsewhere).post(SHARES, {})));
  expect(answers.map(({ body }) => body.code).filter(Boolean)).toEqual(['TOO_LARGE', 'TOO_LARGE']);
  const { shares } = await ok(alice.get(SHARES));
  expect(shares).toHaveLength(32);

  await ok(admin.post('/v1/admin/tokens/revoke', { jti: shares[0].id }));
  await eventually(async () => expect((await ok(alice.get(SHARES))).shares).toEqual(shares.slice(1)));
  await eventually(() => ok(alice.post(SHARES, {})));
});
