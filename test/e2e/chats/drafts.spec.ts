import { randomUUID } from 'node:crypto';
import { limits, SECOND_MS } from '#domain';
import { eventually } from '../../support';
import { ok, refusal, Tenant, User } from '../../support/api';
import { filesHolding, storedCommits, tablesHolding, withNats } from '../../support/stored';
import { chunksIn, numbers, startRun, useTwoCopies } from './copies';

const MIB = 1024 * 1024;
const DRAFT = '/v1/sessions/main/draft';
const STREAM = 'SESSIONLOG_DRAFTS';
const { timed, tenant } = useTwoCopies(['ingest', 'replay', 'session-lifecycle', 'retention'], {
  SESSIONLOG_DRAFTS_MAX_BYTES: String(96 * MIB),
});

const withStreams = (use) =>
  withNats(timed.stack, async (connection) => use((await connection.jetstreamManager()).streams));
const storedParts = () => withStreams(async (streams) => (await streams.info(STREAM)).state.messages);

describe('writing and reading', () => {
  it('keeps chunks byte for byte, and skips those that it has', async () => {
    const { alice, elsewhere } = await tenant();
    const run = await startRun(alice);
    expect(await ok(alice.get(DRAFT))).toMatchObject({ epoch: 1, state: 'open', chunks: [], next_index: 0 });

    const exact = '{"n": 12345678901234567890, "e":"\\u00e9"},1.0,null';
    const body = `{"lease":"${run.lease}","first_index":0,"chunks":[${exact}]}`;
    expect(await ok(alice.post(DRAFT, body))).toEqual({ next_index: 3, stop_requested: false });
    expect(await ok(run.write(2, ['again', 'new'], elsewhere))).toMatchObject({ next_index: 4 });
    expect(await ok(run.write(0, ['again']))).toMatchObject({ next_index: 4 });
    expect(await refusal(run.write(5, ['late']))).toMatchObject({ status: 409, code: 'DRAFT_GAP', next_index: 4 });

    expect((await elsewhere.get(DRAFT)).text).toContain(`"chunks":[${exact},"new"]`);
    const rest = {
      epoch: 1,
      holder: 'runner',
      state: 'open',
      first_index: 3,
      chunks: ['new'],
      next_index: 4,
      has_more: false,
    };
    expect(await ok(alice.get(DRAFT, { from_index: 3 }))).toEqual(rest);
    expect(
      await alice.nats('draft.write', { ref: 'main', lease: run.lease, first_index: 4, chunks: [] }),
    ).toMatchObject({ ok: true });
    expect((await alice.nats('draft.read', { ref: 'main', from_index: 3 })).data).toEqual(rest);
  });

  it('finds any chunk among many parts, and among those of other sessions', async () => {
    const { alice } = await tenant();
    const [run, other] = [await startRun(alice), await startRun(alice, {}, 'other')];
    for (let index = 0; index < 30; index += 3)
      await Promise.all([ok(run.write(index, numbers(index, index + 3))), ok(other.write(index / 3, ['other']))]);
    for (const from_index of numbers(0, 31))
      expect((await ok(alice.get(DRAFT, { from_index }))).chunks).toEqual(numbers(from_index, 30));
  });

  it('has no draft for a session without a lease, nor for another principal', async () => {
    const { alice, name } = await tenant();
    await ok(alice.append('main', ['one']));
    expect((await refusal(alice.get(DRAFT))).code).toBe('NOT_FOUND');
    const run = await startRun(alice);
    await ok(run.write(0, ['mine']));

    const bob = await new Tenant(timed.stack, name).user('bob', 'read write', 1e9);
    expect((await refusal(bob.get(DRAFT))).code).toBe('NOT_FOUND');
    await startRun(bob);
    expect((await refusal(run.write(0, ['theirs'], bob))).code).toBe('PERMISSION_DENIED');
    expect((await ok(bob.get(DRAFT))).chunks).toEqual([]);
  });

  it('lets a read token read the draft of its own generation, and write none', async () => {
    const { alice } = await tenant();
    const run = await startRun(alice);
    await ok(run.write(0, ['first']));
    const reader = async () => new User(timed.stack, (await ok(alice.post('/v1/sessions/main/read-tokens', {}))).token);
    const before = await reader();
    expect((await ok(before.get(DRAFT))).chunks).toEqual(['first']);
    expect((await refusal(run.write(1, ['more'], before))).code).toBe('PERMISSION_DENIED');

    await ok(run.append('answer'));
    timed.advance(SECOND_MS);
    await ok(alice.reset('main'));
    expect(await ok((await reader()).get(DRAFT))).toMatchObject({ state: 'gone', holder: null, chunks: [] });
    await ok((await startRun(alice)).write(0, ['second']));
    expect((await before.get(DRAFT)).text).not.toContain('second');
  });

  it('does not renew the lease, and makes no commit', async () => {
    const { alice, name } = await tenant();
    const run = await startRun(alice, { ttl_seconds: 600 });
    timed.advance(500 * SECOND_MS);
    await ok(run.write(0, ['in time']));
    expect((await storedCommits(timed.stack, name, 'main')).log).toBe(1);
    timed.advance(100 * SECOND_MS);
    expect((await refusal(run.write(1, ['late']))).code).toBe('LEASE_EXPIRED');
  });
});

describe('its end', () => {
  it('stays for 300 s after its lease, though the session is on hold, and is then dropped', async () => {
    const { alice, admin } = await tenant();
    const run = await startRun(alice);
    await ok(run.write(0, ['kept']));
    await ok(admin.put('/v1/admin/sessions/main/hold', { reason: 'Litigation' }, { principal: 'alice' }));
    await ok(run.release());
    timed.advance(240 * SECOND_MS);
    expect(await ok(alice.get(DRAFT))).toMatchObject({ state: 'ended', holder: 'runner', chunks: ['kept'] });
    timed.advance(60 * SECOND_MS);
    expect(await ok(alice.get(DRAFT))).toMatchObject({ state: 'gone', chunks: [], next_index: 0 });
    await eventually(async () => {
      timed.advance(3600 * SECOND_MS);
      return (await storedParts()) === 0;
    });
  });

  it.each([
    [{}, 'SESSION_TAKEN_OVER'],
    [{ forget: true }, 'PERMISSION_DENIED'],
  ])('goes at once with an erasure %j', async (query, code) => {
    const { alice } = await tenant();
    const before = await storedParts();
    const run = await startRun(alice);
    await ok(run.write(0, ['private']));
    await ok(alice.erase('main', query));
    expect(await storedParts()).toBe(before);
    expect((await alice.get(DRAFT)).text).not.toContain('private');
    expect((await refusal(run.write(1, ['more']))).code).toBe(code);
  });

  it('tells a run in full flow of its stop and of its end with the very next chunk', async () => {
    const { alice, elsewhere } = await tenant();
    for (const via of [alice, elsewhere, alice, elsewhere]) {
      const run = await startRun(alice);
      for (const index of numbers(0, 8)) expect((await ok(run.write(index, [index]))).stop_requested).toBe(false);
      await ok(via.post('/v1/sessions/main/stop', { grace_seconds: 60 }));
      for (const index of numbers(8, 16)) expect((await ok(run.write(index, [index]))).stop_requested).toBe(true);
      await ok(run.release());
      expect((await run.write(16, ['late'])).status).toBe(409);
      expect(await ok(alice.get(DRAFT))).toMatchObject({ state: 'ended', chunks: numbers(0, 16) });
    }
  });

  it('is asked for again when the broker has lost it', async () => {
    const { alice, elsewhere } = await tenant();
    const run = await startRun(alice);
    const tail = await elsewhere.tail('main', { draft: true });
    for (const index of numbers(0, 6)) await ok(run.write(index, [index]));
    await eventually(() => chunksIn(tail.named('draft')).length === 6);
    await withStreams((streams) => streams.delete(STREAM));

    expect(await ok(alice.get(DRAFT, { from_index: 3 }))).toMatchObject({ state: 'gone', chunks: [] });
    expect(
      await eventually(async () => {
        const problem = await refusal(run.write(6, [6]));
        return !problem.retryable && problem;
      }),
    ).toMatchObject({ code: 'DRAFT_GAP', next_index: 0 });
    await eventually(() => ok(run.write(0, numbers(0, 8))));
    await ok(run.release());
    await tail.until('lease', 2);
    expect(chunksIn(tail.named('draft'))).toEqual(numbers(0, 8));
  });

  it("lets a displaced runner's chunks reach nobody, and no chunk reach a file or a table", async () => {
    const { alice, elsewhere } = await tenant();
    const [chunk, message] = [randomUUID(), randomUUID()];
    const tail = await elsewhere.tail('main', { draft: true });
    const first = await startRun(alice);
    for (const index of numbers(0, 6)) await ok(first.write(index, [chunk]));
    const second = await startRun(elsewhere, { force: true });
    for (const via of [alice, elsewhere, alice, elsewhere])
      expect(await refusal(first.write(6, ['displaced'], via))).toMatchObject({
        code: 'SESSION_TAKEN_OVER',
        reason: 'new_holder',
      });
    await ok(second.write(0, [chunk]));
    await ok(alice.append('main', [message], { lease: second.lease, durability: 'projected' }));

    await eventually(() => chunksIn(tail.named('draft'), 2).length === 1);
    expect(chunksIn(tail.named('draft'))).toEqual(Array(6).fill(chunk));
    expect(await ok(alice.get(DRAFT))).toMatchObject({ epoch: 2, chunks: [chunk] });
    await eventually(async () =>
      (await filesHolding(timed.stack.dataDir, message)).some((path) => path.endsWith('.blk')),
    );
    expect([await filesHolding(timed.stack.dataDir, chunk), await tablesHolding(timed.stack, chunk)]).toEqual([[], []]);
  });
});

describe('a live stream', () => {
  it('gives each chunk once to readers who join in mid-draft, at either gateway', async () => {
    const { alice, elsewhere } = await tenant();
    const run = await startRun(alice);
    const [joining, plain] = [[], await alice.tail('main')];
    for (const index of numbers(0, 120)) {
      if (index % 10 === 0) joining.push((index % 20 ? alice : elsewhere).tail('main', { draft: true }));
      await ok(run.write(index, [index], index % 3 ? alice : elsewhere));
    }
    const tails = await Promise.all(joining);
    await Promise.all(tails.map((tail) => tail.until('caught_up')));
    await ok(run.release());

    for (const tail of tails) {
      await tail.until('lease', 2);
      expect(chunksIn(tail.named('draft'))).toEqual(numbers(0, 120));
      expect(tail.frames.map(({ name }) => name).join(' ')).toMatch(/^lease caught_up (draft )+lease$/);
    }
    await plain.until('lease', 2);
    expect(plain.named('draft')).toEqual([]);
  });

  it('begins again at index 0 for a reader who moves to another gateway, and repeats no event', async () => {
    const { alice, elsewhere } = await tenant();
    const run = await startRun(alice);
    await ok(run.append('tool call'));
    await ok(run.write(0, [0, 1]));
    const before = await alice.tail('main', { draft: true });
    await before.until('draft');
    before.close();
    await ok(run.write(2, [2]));

    const after = await elsewhere.tail('main', { draft: true }, { 'last-event-id': before.events[0].cursor });
    await ok(run.write(3, [3]));
    await eventually(() => chunksIn(after.named('draft')).length === 4);
    expect([chunksIn(after.named('draft')), after.events]).toEqual([numbers(0, 4), []]);
  });

  it('puts every acknowledged chunk before the frame that ends its lease, and none after, in a race', async () => {
    const { alice, elsewhere } = await tenant();
    const tails = [await alice.tail('main', { draft: true }), await elsewhere.tail('main', { draft: true })];
    const acknowledged: number[] = [];
    let run = await startRun(alice);
    for (const round of numbers(0, 12)) {
      let [count, before, displacing] = [0, 0, undefined];
      for (const { write } = run; (await write(count, [count])).status === 200;) {
        if (++count <= round % 4) continue;
        before ||= count;
        displacing ??= startRun(elsewhere, { force: true });
      }
      acknowledged.push(before);
      run = await displacing;
    }

    for (const tail of tails) {
      await eventually(() => expect(tail.frames.at(-1)).toMatchObject({ body: { lease: { epoch: 13 } } }));
      let ended = 0;
      for (const { name, body } of tail.frames) {
        if (name === 'lease' && body.reason) ended += 1;
        if (name === 'draft') expect(body.epoch).toBeGreaterThan(ended);
      }
      expect(ended).toBe(12);
      acknowledged.forEach((count, round) =>
        expect(chunksIn(tail.named('draft'), round + 1).slice(0, count)).toEqual(numbers(0, count)),
      );
    }
  });

  it('is the only read that takes draft=true', async () => {
    const { alice } = await tenant();
    expect((await refusal(alice.read('main', { draft: true }))).code).toBe('INVALID_REQUEST');
  });
});

describe('limits', () => {
  const chunkOf = (bytes: number) => 'x'.repeat(bytes - '""'.length);

  it('takes 1,000 chunks a request', async () => {
    const run = await startRun((await tenant()).alice);
    expect(await refusal(run.write(0, numbers(0, 1001)))).toMatchObject({ code: 'TOO_LARGE', limit: 1000 });
    expect((await refusal(run.write(0, [chunkOf(7 * MIB)]))).code).toBe('TOO_LARGE');
    expect((await ok(run.write(0, numbers(0, 1000)))).next_index).toBe(1000);
  });

  it('takes 32 MiB a draft, serves it in pages, and leaves room for other tenants', async () => {
    const { alice, elsewhere } = await tenant();
    const [run, big] = [await startRun(alice), chunkOf(4 * MIB)];
    for (const index of numbers(0, 8)) await ok(run.write(index, [big]));
    expect(await refusal(run.write(8, [0]))).toMatchObject({ code: 'TOO_LARGE', limit: limits.draftBytes });
    await ok(run.append('The finished message'));
    expect(await ok(alice.get(DRAFT, { from_index: 6 }))).toMatchObject({ next_index: 7, has_more: true });
    const tail = await elsewhere.tail('main', { draft: true });
    await tail.until('draft', 8);
    expect(chunksIn(tail.named('draft')).filter((chunk) => chunk === big)).toHaveLength(8);

    const another = await startRun(alice, {}, 'another');
    const answers = [];
    for (const index of numbers(0, 6)) answers.push((await another.write(index, [big])).body.code);
    expect(answers.find(Boolean)).toBe('RATE_LIMITED');
    await ok((await startRun((await tenant()).alice)).write(0, [big]));
  });
});
