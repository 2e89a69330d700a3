import { ok, refusal, sessionPath, Tenant, type User } from '../../support/api';

let tenant: Tenant;
let alice: User;
beforeEach(async () => (alice = await (tenant = new Tenant()).user()));

const sendText = (events: string) =>
  alice.request('POST', sessionPath('main', '/events'), {
    body: `{"events":${events}}`,
    headers: { 'idempotency-key': 'k' },
  });

describe('an idempotency key', () => {
  it('returns the first answer, though the seq, the generation and the lease have gone stale', async () => {
    const { lease } = await ok(alice.post(sessionPath('main', '/lease'), { holder: 'runner' }));
    const options = { key: 'k', lease, expected_seq: 0, expected_generation: 1 };
    const first = await ok(alice.append('main', ['a', 'b'], options));
    await ok(alice.reset('main'));
    await ok(alice.append('main', ['c']));

    expect(await ok(alice.append('main', ['a', 'b'], options))).toEqual({ ...first, replayed: true });
    expect(await alice.data('main', { generation: 'all' })).toEqual(['a', 'b', 'c']);
  });

  it('ignores white space, key order, and null against absent', async () => {
    await ok(sendText('[{"type":"note","data":{"a":1,"b":[2]}}]'));
    const retry = await ok(sendText('[ {"data": {"b": [ 2 ],\n"a": 1}, "role": null, "type": "note"} ]'));
    expect(retry.replayed).toBe(true);
  });

  it('tells apart two numbers that are the same double', async () => {
    await ok(sendText('[{"type":"note","data":2512292042121000001}]'));
    const problem = await refusal(sendText('[{"type":"note","data":2512292042121000002}]'));
    expect(problem).toMatchObject({ status: 409, code: 'IDEMPOTENCY_KEY_REUSED' });
    expect(await alice.data('main')).toHaveLength(1);
  });

  it('stores one batch for twenty concurrent retries', async () => {
    const retries = Array.from({ length: 20 }, () => ok(alice.append('main', ['a', 'b'], { key: 'k' })));
    const receipts = await Promise.all(retries);

    expect(receipts.filter(({ replayed }) => !replayed)).toHaveLength(1);
    expect(new Set(receipts.map(({ cursor }) => cursor)).size).toBe(1);
    expect(await alice.data('main')).toEqual(['a', 'b']);
  });

  it('is not spent by a refusal', async () => {
    await refusal(alice.append('main', ['a'], { key: 'k', expected_seq: 5 }));
    expect((await ok(alice.append('main', ['b'], { key: 'k' }))).replayed).toBe(false);
  });

  it('belongs to one session', async () => {
    await ok(alice.append('main', ['a'], { key: 'k' }));
    const bob = await tenant.user('bob');
    expect((await ok(alice.append('other', ['b'], { key: 'k' }))).replayed).toBe(false);
    expect((await ok(bob.append('main', ['a'], { key: 'k' }))).replayed).toBe(false);
  });

  it.each([false, true])('goes with its events in an erasure, with forget=%s', async (forget) => {
    await ok(alice.append('main', ['a'], { key: 'k' }));
    await ok(alice.erase('main', { forget }));
    await ok(alice.append('main', ['b']));
    expect((await ok(alice.append('main', ['a'], { key: 'k' }))).replayed).toBe(false);
    expect(await alice.data('main')).toEqual(['b', 'a']);
  });

  it('is the same over HTTP and NATS', async () => {
    const events = [{ type: 'note', data: 1 }];
    const first = await ok(alice.append('main', events, { key: 'k' }));
    const retry = await alice.nats('events.append', { ref: 'main', events, idempotency_key: 'k' });
    expect(retry).toEqual({ ok: true, data: { ...first, replayed: true } });
  });

  it.each(['', 'two words', 'é'])('may not be %j', async (key) => {
    expect((await refusal(alice.append('main', ['a'], { key }))).code).toBe('INVALID_REQUEST');
  });
});
