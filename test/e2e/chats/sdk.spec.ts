import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { connect } from 'nats';
import { SessionlogClient } from '#client';
import { eventually } from '../../support';
import { withNats } from '../../support/stored';
import { chunksIn, numbers, useTwoCopies } from './copies';

const { timed, tenant } = useTwoCopies(['ingest', 'replay']);
const answer = { type: 'message', role: 'assistant', data: 'done' };
const hasEnded = (frame) => frame.kind === 'lease' && frame.reason !== null;

let nats, testEnd;
beforeAll(async () => (nats = await connect(timed.stack.connection.nats)));
beforeEach(() => void (testEnd = new AbortController()));
afterEach(() => testEnd.abort());
afterAll(() => nats.close());

/** Collects the frames of `main`, from when it has caught up. */
async function reading(client: SessionlogClient, options = {}) {
  const frames = [];
  const collect = async () => {
    for await (const frame of client.frames('main', { draft: true, signal: testEnd.signal, ...options }))
      frames.push(frame);
  };
  collect().catch((error) => testEnd.signal.aborted || frames.push({ kind: 'thrown', error }));
  const until = (test) => eventually(() => frames.find(test) ?? false, { everyMs: 5 });
  await until(({ kind }) => kind === 'caught_up');
  return {
    frames,
    until,
    chunks: (epoch = 1) =>
      chunksIn(
        frames.filter(({ kind }) => kind === 'draft'),
        epoch,
      ),
  };
}

describe.each(['HTTP', 'NATS'])('over %s', (transport) => {
  let client, alice;
  const clientOf = (token) =>
    new SessionlogClient({ token, ...(transport === 'HTTP' ? { url: timed.stack.url } : { nats }) });
  beforeEach(async () => {
    ({ alice } = await tenant());
    client = clientOf(alice.token);
  });

  it('streams a draft in order, before the message and the end of the lease', async () => {
    const reader = await reading(client);
    await client.withLease('main', { holder: 'runner' }, async ({ draft, append }) => {
      for (const number of numbers(0, 10_000)) await draft.write(number);
      await append(answer);
      expect((await client.readDraft('main', { from_index: 9_999 })).chunks).toEqual([9_999]);
    });
    await reader.until(hasEnded);
    expect([reader.chunks(), reader.frames.at(-1).reason]).toEqual([numbers(0, 10_000), 'released']);
    expect((await client.read('main')).events).toMatchObject([answer]);
  });

  it('keeps raw chunks as they are written', async () => {
    const reader = await reading(client, { raw: true });
    const texts = ['2512292042121000001', '{ "a": "],\\"" }'];
    await client.withLease('main', { holder: 'runner' }, ({ draft }) => texts.forEach(draft.writeRaw));
    expect((await reader.until(({ kind }) => kind === 'draft')).raw).toEqual(texts);
    expect(await client.readDraft('main', { raw: true })).toMatchObject({ state: 'ended', raw: texts });
  });

  it('sends the draft again when the broker has lost it', async () => {
    const reader = await reading(client);
    await client.withLease('main', { holder: 'runner' }, async ({ draft }) => {
      for (const number of numbers(0, 1_500)) await draft.write(number);
      await draft.flush();
      await withNats(timed.stack, async (all) => (await all.jetstreamManager()).streams.purge('SESSIONLOG_DRAFTS'));
      await draft.write(1_500);
      expect(await draft.flush()).toBe(true);
    });
    await reader.until(hasEnded);
    expect([reader.chunks(), (await client.readDraft('main')).chunks.slice(0, 3)]).toEqual([
      numbers(0, 1_501),
      [0, 1, 2],
    ]);
  });

  it('stores the message though its draft is refused', async () => {
    await client.withLease('main', { holder: 'runner' }, async ({ draft, append }) => {
      await draft.write('x'.repeat(8 * 2 ** 20));
      await append(answer);
      expect([await draft.flush(), draft.error]).toMatchObject([false, { code: 'TOO_LARGE' }]);
    });
    expect((await client.read('main')).events).toMatchObject([answer]);
  });

  it.each(['busy', 'idle'])('stops a %s runner in another process, which stores what it has', async (mode) => {
    const reader = await reading(client);
    const script = join(__dirname, 'stoppable-runner.mjs');
    const running = promisify(execFile)(process.execPath, [script, timed.stack.url, alice.token, mode]);
    const { epoch } = await reader.until(({ kind }) => kind === 'draft');
    expect(await client.stop('main', { epoch, grace_seconds: 60 })).toEqual({ stopping: true });
    await running;
    expect((await reader.until(hasEnded)).reason).toBe('stopped');
    const { event } = await reader.until(({ kind }) => kind === 'event');
    expect([event.data.reason, reader.chunks()]).toEqual(['stopped', numbers(0, event.data.count)]);
  });

  it('patches, forks, shares and cascades', async () => {
    const time = '2020-01-01T00:00:00+02:00';
    await client.append('main', { ...answer, time }, { create: { labels: { a: '1', b: '2' } } });
    const view = await client.patchSession('main', { title: 'Oslo', labels: { a: null } });
    expect([view.title, view.labels]).toEqual(['Oslo', { b: '2' }]);
    await client.fork('main', { to: 'a/b', create: { parent: 'main' } });
    await expect(client.fork('main', { to: 'a/b' })).rejects.toMatchObject({ code: 'ALREADY_EXISTS' });

    const { id, token } = await client.createShare('a/b');
    expect(await clientOf(token).history('a/b')).toMatchObject({ title: 'Oslo', messages: [{ time }] });
    await client.deleteShare('a/b', id);
    expect(await client.listShares('a/b')).toEqual({ shares: [] });
    expect(await client.erase('main', { cascade: true })).toEqual({ erasure: 'pending', erased: 1, held: 0 });
  });
});

describe('a reader that loses its connection in mid-draft, and comes back at another gateway', () => {
  async function setUp() {
    const { alice, elsewhere } = await tenant();
    const client = new SessionlogClient({ url: timed.stack.url, token: alice.token });
    const link = { url: timed.stack.url, up: new AbortController() };
    const through = (path, init) =>
      fetch(link.url + path, { ...init, signal: AbortSignal.any([init.signal, link.up.signal]) });
    const retry = { minDelayMs: 1, maxDelayMs: 20 };
    const reader = await reading(new SessionlogClient({ url: '', token: alice.token, fetch: through, retry }));
    const { lease } = await client.acquireLease('main', { holder: 'runner' });
    const write = (from, to) => client.writeDraft('main', numbers(from, to), { lease, first_index: from });
    await write(0, 5);
    await reader.until(({ kind }) => kind === 'draft');
    link.up.abort();
    await write(5, 10);
    const comeBack = () => Object.assign(link, { url: elsewhere.stack.url, up: new AbortController() });
    return { client, reader, lease, write, comeBack };
  }

  it('gets each chunk once', async () => {
    const { reader, write, comeBack } = await setUp();
    comeBack();
    await reader.until(({ chunks }) => chunks?.includes(9));
    await write(10, 15);
    await reader.until(({ chunks }) => chunks?.includes(14));
    expect(reader.chunks()).toEqual(numbers(0, 15));
  });

  it('gets the rest of a run that has ended meanwhile, before it hears of the next', async () => {
    const { client, reader, comeBack } = await setUp();
    const { lease } = await client.acquireLease('main', { holder: 'next', force: true });
    await client.writeDraft('main', ['new'], { lease, first_index: 0 });
    comeBack();
    await reader.until(({ epoch }) => epoch === 2);
    expect([reader.chunks(1), reader.chunks(2)]).toEqual([numbers(0, 10), ['new']]);
    expect(reader.frames.slice(-4)).toMatchObject([
      { epoch: 1 },
      { lease: { holder: 'next' } },
      { kind: 'caught_up' },
      {},
    ]);
  });
});
