import { randomUUID } from 'node:crypto';
import { DAY_MS } from '#domain';
import { eventually } from '../../support';
import { ok, refusal, sessionPath } from '../../support/api';
import { tablesHolding } from '../../support/stored';
import { numbers, useTwoCopies } from './copies';

const MAIN = '/v1/sessions/main';
const { timed, tenant } = useTwoCopies(['session-lifecycle']);
const projected = { durability: 'projected' };
const message = (data: unknown, role = 'assistant') => ({ type: 'message', role, data });

async function previews(user) {
  const { sessions } = await ok(user.list({ include: 'last_message' }));
  return Object.fromEntries(sessions.map(({ ref, last_message }) => [ref, last_message]));
}

describe('a title', () => {
  it('is set by create, kept by a PUT without it, shown on pages, and taken by an erasure', async () => {
    const { alice } = await tenant();
    const title = `<b>"${randomUUID()}"\n🙂`;
    await ok(alice.append('main', ['one'], { create: { title }, ...projected }));
    await ok(alice.put(MAIN, { labels: { app: 'chat' } }));
    const shown = [await ok(alice.view('main')), await ok(alice.read('main')), await ok(alice.messages('main'))];
    expect([...shown, (await ok(alice.list())).sessions[0]].map((each) => each.title)).toEqual(Array(4).fill(title));

    await ok(alice.erase('main'));
    expect((await ok(alice.view('main'))).title).toBeNull();
    expect((await refusal(alice.patch(MAIN, { title }))).code).toBe('NOT_FOUND');
    await eventually(async () => (await ok(alice.view('main'))).erasure === 'done');
    expect(await tablesHolding(timed.stack, title.slice(4, 40))).toEqual([]);
  });

  it('has up to 1,024 code points', async () => {
    const { alice } = await tenant();
    await ok(alice.put(MAIN, { title: '🙂'.repeat(1024) }));
    for (const title of ['x'.repeat(1025), 7, 'a\0b', '\ud800'])
      expect((await refusal(alice.patch(MAIN, { title }))).code).toBe('INVALID_REQUEST');
    expect((await ok(alice.put(MAIN, { title: null }))).title).toBeNull();
  });
});

describe('PATCH', () => {
  it('renames a chat, and leaves it one that never resets', async () => {
    const { alice } = await timed.tenant();
    await ok(alice.append('main', ['one'], { create: { labels: { a: '1' }, reset: { mode: 'none' } } }));
    const headers = { 'content-type': 'application/merge-patch+json' };
    await ok(alice.request('PATCH', MAIN, { body: { title: 'Trip' }, headers }));
    timed.advance(2 * DAY_MS);
    expect(await ok(alice.view('main'))).toMatchObject({ title: 'Trip', labels: { a: '1' }, generation: 1 });
  });

  it('merges, removes what is null, and never creates', async () => {
    const { alice } = await tenant();
    expect((await refusal(alice.patch(MAIN, { title: 'New' }))).code).toBe('NOT_FOUND');
    await ok(alice.put(MAIN, { title: 'Old', labels: { a: '1', b: '2' }, reset: { mode: 'idle', idle_seconds: 600 } }));
    const settingsAfter = async (patch) => {
      const { title, labels, reset } = (await alice.nats('session.patch', { ref: 'main', ...patch })).data;
      return [title, labels, reset.mode, reset.idle_seconds];
    };
    expect(await settingsAfter({ labels: { a: null, c: '3' }, reset: { idle_seconds: 900 } })).toEqual([
      'Old',
      { b: '2', c: '3' },
      'idle',
      900,
    ]);
    expect(await settingsAfter({ title: null, labels: null, reset: null })).toEqual([null, {}, undefined, undefined]);
    expect((await refusal(alice.patch(MAIN, { parent: 'other' }))).code).toBe('INVALID_REQUEST');
  });

  it('keeps all of many patches of different members, up to 16 labels', async () => {
    const { alice, elsewhere } = await tenant();
    await ok(alice.put(MAIN, {}));
    const labels = numbers(0, 16).map((index) => ({ [`key${index}`]: 'value' }));
    const patches = [{ title: 'Trip' }, ...labels.map((each) => ({ labels: each }))];
    await Promise.all(patches.map((patch, index) => ok((index % 2 ? alice : elsewhere).patch(MAIN, patch))));
    expect(await ok(alice.view('main'))).toMatchObject({ title: 'Trip', labels: Object.assign({}, ...labels) });
    expect((await refusal(alice.patch(MAIN, { labels: { more: 'value' } }))).code).toBe('INVALID_REQUEST');
  });
});

describe('a preview', () => {
  it('is the first 200 code points of the last message, and only on request', async () => {
    const { alice } = await tenant();
    const parts = [
      { type: 'reasoning', text: 'Hm' },
      { type: 'text', text: '🙂'.repeat(201) },
    ];
    await ok(
      alice.append('long', [message('Hi', 'user'), message({ message: { parts } }), { type: 'tick', data: 'no' }]),
    );
    await ok(alice.append('long', [{ type: 'tool_call', data: 'no' }]));
    await ok(alice.append('odd', ['a\0\ud800']));
    await ok(alice.append('none', [{ type: 'tick', data: 'no' }], projected));

    const { at } = (await ok(alice.read('long'))).events[1];
    expect(await previews(alice)).toEqual({
      long: { seq: 2, at, role: 'assistant', text: '🙂'.repeat(200) },
      odd: { seq: 1, at: expect.any(String), role: null, text: 'a\0\ud800' },
      none: null,
    });
    expect((await alice.list()).text).not.toContain('last_message');
  });

  it('shows nothing that an erasure or the retention window hides, and what a hold keeps', async () => {
    const { alice, admin, setPolicy } = await tenant();
    for (const ref of ['erased', 'old', 'held']) await ok(alice.append(ref, [ref], projected));
    await ok(admin.put('/v1/admin/sessions/held/hold', { reason: 'Litigation' }, { principal: 'alice' }));
    timed.advance(2 * DAY_MS);
    await ok(alice.append('old', [{ type: 'tick', data: 'recent' }], projected));
    await ok(alice.erase('erased'));
    await ok(alice.append('erased', [{ type: 'tick', data: 'afresh' }]));
    await eventually(async () => (await previews(alice)).erased === null);

    await setPolicy({ retention: { message_ttl_days: 1 } });
    await eventually(async () => (await alice.data('old')).length === 1);
    await eventually(async () => expect(await previews(alice)).toMatchObject({ old: null, held: { text: 'held' } }));
  });
});

describe("an event's own time", () => {
  it('comes back as it was given, on pages and streams, and counts in a retry', async () => {
    const { alice } = await tenant();
    const time = '1999-12-31t23:59:60.123456789+05:30';
    const tail = await alice.tail('main');
    const append = (given: string) => alice.append('main', [{ ...message('one'), time: given }, 'two'], { key: 'k' });
    await ok(append(time));
    await tail.until('event', 2);
    for (const events of [tail.events, (await ok(alice.get(sessionPath('main', '/events')))).events])
      expect(events.map((event) => event.time)).toEqual([time, undefined]);

    expect((await ok(append(time))).replayed).toBe(true);
    expect((await refusal(append('2000-01-01T00:00:00Z'))).code).toBe('IDEMPOTENCY_KEY_REUSED');
    for (const wrong of ['yesterday', '2000-01-01', '2000-02-30T00:00:00Z', '2000-01-01T00:00:00'])
      expect((await refusal(append(wrong))).code).toBe('INVALID_REQUEST');
  });
});
