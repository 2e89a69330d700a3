import { natsRequest, ok, refusal, sessionPath, Tenant, type User } from '../../support/api';

const MIB = 1024 * 1024;
const EVENTS = sessionPath('main', '/events');

let tenant: Tenant;
let alice: User;
beforeEach(async () => (alice = await (tenant = new Tenant()).user()));

const bodyWith = (data: string) => `{"events":[{"type":"message","data":${data}}]}`;
const bodyOfBytes = (bytes: number) => bodyWith(`"${'x'.repeat(bytes - bodyWith('""').length)}"`);
const nested = (levels: number) => '['.repeat(levels) + ']'.repeat(levels);
const labels = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`key${n}`, 'value']));
const tagged = (field: string) => (size: number) =>
  alice.append('main', [{ type: 'note', data: 0, [field]: '😀'.repeat(size) }]);

describe('one past the limit is refused, stores nothing, and leaves the session usable at the limit', () => {
  const tooLarge = (limit: number) => ({ status: 413, code: 'TOO_LARGE', limit });
  const invalid = (field: string) => ({ code: 'INVALID_REQUEST', detail: expect.stringContaining(field) });

  it.each([
    ['bytes', 7 * MIB, (size) => alice.post(EVENTS, bodyOfBytes(size)), tooLarge(7 * MIB)],
    ['events', 1000, (size) => alice.append('main', Array(size).fill('a')), tooLarge(1000)],
    ['nesting', 128, (size) => alice.post(EVENTS, bodyWith(nested(size))), tooLarge(128)],
    ['type', 255, tagged('type'), invalid('events[0].type')],
    ['role', 255, tagged('role'), invalid('events[0].role')],
    ['id', 255, tagged('id'), invalid('events[0].id')],
    ['key', 255, (size) => alice.append('main', ['a'], { key: '~'.repeat(size) }), invalid('idempotency_key')],
    ['labels', 16, (size) => alice.append('main', ['a'], { create: { labels: labels(size) } }), invalid('labels')],
  ])('%s: %d', async (_, limit, send, problem) => {
    await ok(alice.append('main', ['before']));
    expect(await refusal(send(limit + 1))).toMatchObject(problem);
    expect((await ok(send(limit))).first_seq).toBe(2);
  });
});

it('refuses nesting that would overflow a stack, in any body', async () => {
  expect((await refusal(alice.post(EVENTS, bodyWith(nested(1_000_000))))).code).toBe('TOO_LARGE');
  for (const levels of [1000, 2000, 3000, 4000, 6000, 100_000]) {
    const answer = alice.put(sessionPath('main'), `{"labels":${nested(levels)}}`);
    expect((await refusal(answer)).code).toBe('INVALID_REQUEST');
  }
});

it('has the same limits over NATS', async () => {
  const send = async (data: string) => {
    const fields = `{"token":"${alice.token}","ref":"main",${bodyWith(data).slice(1)}`;
    return JSON.parse(await natsRequest(alice.stack, 'events.append', `{"id":"1","data":${fields}}`)).response;
  };
  expect((await send(nested(128))).ok).toBe(true);
  expect((await send(nested(129))).error).toMatchObject({ code: 'TOO_LARGE', limit: 128 });
  expect((await send(`"${'x'.repeat(7.1 * MIB)}"`)).error).toMatchObject({ code: 'TOO_LARGE', limit: 7 * MIB });
  const tooMany = await alice.nats('events.append', { ref: 'main', events: Array(1001).fill({ type: 'a', data: 0 }) });
  expect(tooMany.error).toMatchObject({ code: 'TOO_LARGE', limit: 1000 });
});

describe('the largest append can be replayed, read, tailed and exported', () => {
  it.each([
    ['as one string', bodyOfBytes(7 * MIB)],
    // On a stream each line gains a `data: `, which makes this event larger than any NATS message.
    ['as short lines', bodyWith(`[\n${'1234567890123456789,\n'.repeat(349_000)}0]`)],
  ])('%s', async (_, body) => {
    const expected = JSON.stringify(JSON.parse(body).events[0].data);
    const isIntact = (event) => JSON.stringify(event.data) === expected;
    const send = () => ok(alice.request('POST', EVENTS, { body, headers: { 'idempotency-key': 'large' } }));
    await ok(alice.put(sessionPath('main')));
    const live = await alice.tail('main');
    await live.until('caught_up');

    await send();
    expect((await send()).replayed).toBe(true);
    expect(isIntact(await live.until('event'))).toBe(true);
    expect(isIntact(await (await alice.tail('main')).until('event'))).toBe(true);
    await ok(alice.append('main', ['after'], { durability: 'projected' }));
    const page = await ok(alice.read('main'));
    expect([page.events.map(isIntact), page.has_more]).toEqual([[true], true]);
    const exported = await (await tenant.admin()).export('alice');
    expect(isIntact(JSON.parse(exported.text.split('\n')[1]))).toBe(true);
  });
});

it('ends a page of events early at 4 MiB', async () => {
  await ok(alice.append('main', Array(6).fill('x'.repeat(MIB - 2048))));
  const first = await alice.read('main');
  const second = await ok(alice.read('main', { after: first.body.next_cursor }));

  expect(first.text.length).toBeLessThanOrEqual(4 * MIB);
  expect([first.body.events.length, first.body.has_more]).toEqual([4, true]);
  expect([second.events.map(({ seq }) => seq), second.has_more]).toEqual([[5, 6], false]);
});

it('takes more large labels at once than the link to NATS holds, and ends a page of their sessions early', async () => {
  const largest = Object.fromEntries(Object.keys(labels(16)).map((key) => [key, '😀'.repeat(1024)]));
  const refs = Array.from({ length: 200 }, (_, n) => `session-${n}`);
  await Promise.all(refs.map((ref) => ok(alice.put(sessionPath(ref), { labels: largest }))));
  await ok(alice.append('last', ['a'], { durability: 'projected' }));

  const listed = [];
  for (let page = { has_more: true, next_cursor: '', sessions: [] }; page.has_more;) {
    page = await ok(alice.list({ prefix: 'session-', limit: 500, after: page.next_cursor }));
    listed.push(...page.sessions.map(({ ref }) => ref));
  }
  expect(listed.toSorted()).toEqual(refs.toSorted());
});

it('ends a filtered page early in a long session, and goes on from there', async () => {
  const needle = (data: number) => ok(alice.append('main', [{ type: 'needle', data }], { durability: 'projected' }));
  await needle(1);
  for (let n = 0; n < 200; n++) await ok(alice.append('main', Array(1000).fill({ type: 'hay', data: 0 })));
  await needle(2);

  for (const order of ['asc', 'desc']) {
    const first = await ok(alice.read('main', { type: 'needle', order }));
    const second = await ok(alice.read('main', { type: 'needle', order, after: first.next_cursor }));
    const [near, far] = order === 'asc' ? [1, 2] : [2, 1];
    expect(first).toMatchObject({ events: [{ data: near }], has_more: true });
    expect(second).toMatchObject({ events: [{ data: far }], has_more: false });
  }
});
