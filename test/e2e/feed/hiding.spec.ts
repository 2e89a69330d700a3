import { Client } from 'pg';
import { SessionlogClient } from '#client';
import { DAY_MS, HOUR_MS, SECOND_MS } from '#domain';
import { eventually, runCli } from '../../support';
import { ok, refusal, sessionPath, sql, Tenant } from '../../support/api';
import { FeedReader, outline, placesOf, redact, searched, whilePaused } from '../../support/feed';
import { tablesHolding, without } from '../../support/stored';
import { useTimedStack } from '../../support/timed-stack';
import { startRun } from '../chats/copies';
import { keeping, placeHold } from '../retention/shorthand';

// The feed, search and SQL while time passes, and while projectors lag.

jest.setTimeout(120_000);
const timed = useTimedStack();
const YEAR_SECONDS = 365 * 86_400;

async function tenantWith(policy: object = keeping(null)) {
  const made = await timed.tenant(policy);
  const worker = await new Tenant(timed.stack, made.name).user('worker', 'feed', YEAR_SECONDS);
  return { ...made, worker, feed: new FeedReader(worker) };
}

/** Gives the function that reads the tenant's view `messages`. */
async function sqlTexts(tenant: string, name: string) {
  const { stdout } = await runCli(['sql-users', 'add', name, '--tenant', tenant], { dataDir: timed.stack.dataDir });
  return async () =>
    (await sql({ databaseUrl: stdout.trim() }, 'SELECT text FROM messages ORDER BY ref, seq')).map(({ text }) => text);
}

// First, since SQL goes by the clock of Postgres, which later tests leave behind.
it('hides in SQL what the window hides, unless it is on hold', async () => {
  const { name, alice, admin, setPolicy } = await tenantWith();
  const texts = await sqlTexts(name, 'window');
  for (const ref of ['held', 'main']) await ok(alice.append(ref, [ref]));
  await ok(placeHold(admin, 'held'));
  await eventually(async () => expect(await texts()).toEqual(['held', 'main']));
  // With its grace, a shorter window destroys nothing yet.
  await setPolicy({ retention: { message_ttl_days: 1e-6, prune_grace_hours: 24 } });
  await eventually(async () => expect(await texts()).toEqual(['held']));
  await setPolicy(keeping(null));
  expect(await texts()).toEqual(['held', 'main']);
});

it.each(['sessions', 'search'] as const)(
  'hides what is removed while the projector of %s stands still',
  async (paused) => {
    const { name, alice, worker } = await tenantWith();
    const texts = await sqlTexts(name, paused);
    const refs = ['kept', 'redacted', 'erased', 'forgotten'];
    for (const ref of refs)
      await ok(alice.append(ref, [`word ${ref}`], { create: { title: ref === 'erased' ? 'word' : null } }));
    expect((await searched(alice, 'word')).hits).toHaveLength(5);
    await new FeedReader(worker).drain();

    await whilePaused(timed.stack, paused, async () => {
      await redact(alice, 'redacted', [1]);
      await ok(alice.erase('erased'));
      await ok(alice.erase('forgotten', { forget: true }));
      await ok(alice.append('forgotten', ['anew']));
      const [found, page] = await Promise.all([ok(alice.get('/v1/search', { q: 'word' })), worker.get('/v1/feed')]);
      expect([placesOf(found), found.stale]).toEqual([['kept#1'], true]);
      expect(page.text.match(/word[ \w]*/g)).toEqual(['word kept']);
      if (paused === 'sessions') return expect(page.body.has_more).toBe(true);

      await ok(alice.append('kept', ['not waiting'], { durability: 'projected' }));
      expect(await texts()).toEqual(['word kept', null]);
      expect([(await ok(alice.view('erased'))).erasure, (await ok(alice.view('redacted'))).redaction]).toEqual([
        'pending',
        'pending',
      ]);
    });

    await eventually(async () => (await ok(alice.view('erased'))).erasure === 'done');
    await eventually(async () => (await ok(alice.view('redacted'))).redaction === 'done');
    for (const ref of refs.slice(1)) expect(await tablesHolding(timed.stack, `word ${ref}`)).toEqual([]);
    expect(await sql(timed.stack, "SELECT FROM message_texts WHERE words::text ~ 'redacted|erased'")).toEqual([]);
  },
);

it('gives nothing removed while its own projector stands still, and says that there is more', async () => {
  const { alice, feed, worker } = await tenantWith();
  for (const ref of ['erased', 'forgotten', 'kept']) await ok(alice.append(ref, [ref], { create: { title: ref } }));
  await new FeedReader(worker).drain();
  await whilePaused(timed.stack, 'feed', async () => {
    await ok(alice.erase('erased'));
    await ok(alice.erase('forgotten', { forget: true }));
    await ok(alice.append('forgotten', ['anew'], { durability: 'projected' }));
    const { changes, has_more, next_cursor } = await ok(feed.request());
    expect([outline(changes), has_more]).toEqual([['updated', 'kept'], true]);
    feed.cursor = next_cursor;
  });
  expect(outline(await feed.drain())).toEqual(['reset', 'removed', 'forgotten', 'anew']);
});

it('tells of a runner that has crashed', async () => {
  const { alice, feed } = await tenantWith();
  await ok((await startRun(alice, { holder: 'crashed', ttl_seconds: 600 })).append('half'));
  await feed.drain();
  timed.advance(601 * SECOND_MS);
  const { changes } = await ok(feed.request({ wait_seconds: 30 }));
  expect(changes).toMatchObject([{ run: { holder: 'crashed', reason: 'expired', first_seq: 1, last_seq: 1 } }]);
});

it.each(['event', 'generation'])('hides what a window by %s hides, and then tells of the prune', async (unit) => {
  const { alice, admin, feed, worker } = await tenantWith(keeping(2, { unit }));
  for (const ref of ['held', 'main']) await ok(alice.append(ref, [`${unit} of old`], { create: { title: 'Trip' } }));
  await ok(placeHold(admin, 'held'));
  await ok(alice.reset('main'));
  await ok(alice.append('main', [`${unit} before`]));
  timed.advance(DAY_MS);
  await ok(alice.append('main', [`${unit} late`]));
  await feed.drain();

  const kept = unit === 'event' ? ['main#3', 'held#1'] : ['main#3', 'main#2', 'held#1'];
  const events = async () => {
    const changes = await new FeedReader(worker, { kind: 'event', limit: 1 }).drain();
    return changes.map(({ ref, event }) => `${ref}#${event.seq}`).reverse();
  };
  await without('sweep', timed.stack, async () => {
    timed.advance(DAY_MS + HOUR_MS);
    expect([placesOf(await searched(alice, unit)), await events()]).toEqual([kept, kept]);
  });
  const { changes } = await ok(feed.request({ wait_seconds: 30 }));
  expect(changes).toMatchObject([
    { kind: 'removed', through_seq: 4 - kept.length, reason: 'outside_retention_window' },
  ]);
  expect([placesOf(await searched(alice, unit)), await events()]).toEqual([kept, kept]);
  expect(await sql(timed.stack, 'SELECT FROM message_texts WHERE starts_with(text, $1)', [unit])).toHaveLength(
    kept.length,
  );
  expect(await new FeedReader(worker, { kind: 'updated' }).drain()).toMatchObject([
    { ref: 'held' },
    { ref: 'main', title: 'Trip' },
  ]);
});

it('tells after a rebuild that a title is gone, though the commit that took it is pruned', async () => {
  const { alice, feed } = await tenantWith(keeping(2));
  for (const ref of ['main', 'untitled'])
    await ok(alice.append(ref, ['old'], ref === 'main' ? { create: { title: 'Secret' } } : {}));
  await feed.drain();
  const away = new FeedReader(feed.user, { kind: 'updated' }, feed.cursor);
  await ok(alice.patch(sessionPath('main'), { title: null }));
  await ok(alice.append('main', ['older']));
  await feed.drain();
  timed.advance(3 * DAY_MS);
  const changes = [];
  await eventually(async () => changes.push(...(await feed.drain())) >= 2);
  expect(outline(changes)).toEqual(['removed', 'removed']);

  await eventually(async () => expect(await sql(timed.stack, 'SELECT FROM disposals WHERE NOT done')).toEqual([]));
  expect(await runCli(['rebuild'], { dataDir: timed.stack.dataDir, env: timed.clockEnv })).toMatchObject({ code: 0 });
  expect(await away.drain()).toContainEqual(expect.objectContaining({ ref: 'main', title: null }));
});

it('audits a reader again after an hour', async () => {
  const { admin, feed } = await tenantWith();
  await feed.drain();
  timed.advance(HOUR_MS);
  await feed.drain();
  expect((await ok(admin.get('/v1/admin/audit', { action: 'feed.read' }))).entries).toHaveLength(2);
});

it('remembers a forgetting for seven days, and tells a reader who comes later', async () => {
  const { alice, admin, feed, worker } = await tenantWith();
  const log = new SessionlogClient({ url: timed.stack.url, token: worker.token as string });
  for (const ref of ['main', 'kept']) await ok(alice.append(ref, [ref]));
  await feed.drain();
  const { claim } = await ok(worker.post('/v1/feed/consumers/copy/claim', { worker: 'one' }));
  await ok(worker.post('/v1/feed/consumers/copy/commit', { claim, cursor: feed.cursor }));
  const away = new FeedReader(worker, {}, feed.cursor);
  await ok(alice.erase('main', { forget: true }));
  await new FeedReader(worker).drain();

  timed.advance(7 * DAY_MS - HOUR_MS);
  expect(outline(await feed.drain())).toEqual(['forgotten']);
  timed.advance(3 * HOUR_MS);
  expect((await refusal(away.request())).code).toBe('DATA_LOSS');
  await eventually(async () => expect(await sql(timed.stack, 'SELECT FROM feed_forgotten')).toEqual([]));
  expect(await feed.drain()).toEqual([]);
  expect((await ok(admin.get('/v1/admin/consumers'))).consumers).toMatchObject([{ state: 'lost', lag: null }]);

  await expect(log.consume('copy', () => {})).rejects.toMatchObject({ code: 'DATA_LOSS' });
  const [seen, stop] = [[] as string[], new AbortController()];
  const options = { signal: stop.signal, dropCopy: () => seen.push('dropped') };
  await log.consume('copy', (change) => (seen.push(...outline([change])), stop.abort()), options);
  expect(seen).toEqual(['dropped', 'kept']);
});

it('refuses a cursor once a new Postgres cannot know what was forgotten after it', async () => {
  const { alice, feed, worker } = await tenantWith();
  for (const ref of ['main', 'kept']) await ok(alice.append(ref, [ref]));
  await feed.drain();
  const away = new FeedReader(worker, {}, feed.cursor);
  await ok(alice.erase('main', { forget: true }));
  await feed.drain();
  await eventually(async () => expect(await sql(timed.stack, 'SELECT FROM disposals WHERE NOT done')).toEqual([]));

  const client = new Client(timed.stack.databaseUrl);
  await client.connect();
  await eventually(() => client.query('DROP SCHEMA sessionlog CASCADE')).finally(() => client.end());
  await eventually(async () => expect((await away.request()).body.code).toBe('DATA_LOSS'));
  await ok(alice.append('kept', ['later']));
  expect(outline(await feed.drain())).toEqual(['later']);
  expect(outline(await new FeedReader(worker).drain())).toEqual(['kept', 'later']);
});
