import { connect } from 'nats';
import { eventually } from '../../support';
import { ok, Tenant, User } from '../../support/api';
import { chunksIn, numbers, startRun, useTwoCopies } from './copies';

const { timed, tenant } = useTwoCopies(['replay']);
let connection;

beforeAll(async () => (connection = await connect(await timed.stack.addCaller('worker'))));
afterAll(() => connection?.close());

async function request(subject: string, data: object) {
  const envelope = JSON.stringify({ id: '1', pattern: subject, data });
  return (await connection.request(subject, envelope, { timeout: 30_000 })).json().response;
}

/** A reader as docs/nats.md describes it, with no more rights than any caller has. */
async function follow({ token }: User, fields = {}) {
  const { subject } = (await request('sessionlog.v1.events.follow', { token, ref: 'main', ...fields })).data;
  const frames = [];
  let batch = 0;
  const named = (name: string) => frames.filter(({ frame }) => frame === name).map(({ data }) => data);
  const pull = async () => {
    const answer = await request(subject, { token, batch: ++batch });
    frames.push(...(answer.data?.frames ?? []));
    return answer;
  };
  const until = async (name: string, count = 1) => {
    while (named(name).length < count) expect(await pull()).toMatchObject({ ok: true });
    return named(name)[count - 1];
  };
  return { subject, frames, named, pull, until };
}

it('gives the frames of the HTTP stream', async () => {
  const { alice, elsewhere } = await tenant();
  await ok(alice.append('main', ['before']));
  const [reader, tail] = [await follow(alice, { draft: true }), await elsewhere.tail('main', { draft: true })];
  await Promise.all([reader.until('caught_up'), tail.until('caught_up')]);

  const run = await startRun(alice);
  for (const index of numbers(0, 20)) await ok(run.write(index, [index]));
  await ok(run.append('answer'));
  await ok(run.release());
  await ok(alice.reset('main'));
  await Promise.all([reader.until('rolled'), tail.until('rolled')]);

  expect(chunksIn(reader.named('draft'))).toEqual(numbers(0, 20));
  expect(reader.frames.filter(({ frame }) => frame !== 'draft')).toEqual(
    tail.frames.filter(({ name }) => name !== 'draft').map(({ name, body }) => ({ frame: name, data: body })),
  );
});

it('holds a pull until there is a frame', async () => {
  const { alice } = await tenant();
  const reader = await follow(alice);
  await reader.until('caught_up');
  const pulling = reader.pull();
  await ok(alice.append('main', ['pushed']));
  expect((await pulling).data.frames).toMatchObject([{ frame: 'event', data: { seq: 1, data: 'pushed' } }]);
});

it('gives a reader that did not pull for a while each event once', async () => {
  const { alice } = await tenant();
  const reader = await follow(alice);
  await reader.until('caught_up');
  for (const index of numbers(0, 30)) await ok(alice.append('main', [`${index}`.padEnd(300_000)]));
  await reader.until('event', 30);
  expect(reader.named('event').map(({ seq }) => seq)).toEqual(numbers(1, 31));
});

it("gives nobody another's frames", async () => {
  const { alice, name } = await tenant();
  const bob = await new Tenant(timed.stack, name).user('bob', 'read write', 1e9);
  await ok(alice.append('main', ['private']));
  const reader = await follow(alice);
  for (const token of [bob.token, undefined])
    expect(await request(reader.subject, { token, batch: 1 })).toMatchObject({ error: { code: 'UNAVAILABLE' } });
  expect(await bob.nats('events.follow', { ref: 'main', principal: 'alice' })).toMatchObject({
    error: { code: 'PERMISSION_DENIED' },
  });
  expect((await reader.until('event')).data).toBe('private');

  const listener = await connect(await timed.stack.addCaller('listener'));
  const listening = listener.subscribe(reader.subject)[Symbol.asyncIterator]().next();
  await expect(listening)
    .rejects.toThrow(/Permissions Violation/)
    .finally(() => listener.close());
});

it('ends when its token is revoked', async () => {
  const { alice, admin } = await tenant();
  const reader = await follow(alice);
  await reader.until('caught_up');
  await ok(admin.post('/v1/admin/tokens/revoke', { principal: 'alice' }));
  expect((await reader.until('problem')).code).toBe('UNAUTHENTICATED');
  expect((await reader.pull()).ok).toBe(false);
});

it('says in a frame that history is gone', async () => {
  const { alice } = await tenant();
  await ok(alice.append('main', ['gone']));
  await ok(alice.erase('main'));
  expect((await (await follow(alice, { from_seq: 1 })).until('problem')).code).toBe('DATA_LOSS');
});

it('ends rather than go on past an answer that was lost', async () => {
  const { alice } = await tenant();
  const reader = await follow(alice);
  await reader.until('caught_up');
  expect((await request(reader.subject, { token: alice.token, batch: 1 })).error.code).toBe('UNAVAILABLE');
  await ok(alice.append('main', ['after']));
  await eventually(async () => (await reader.pull()).error.code === 'UNAVAILABLE');
});
