import { DAY_MS, HOUR_MS } from '#domain';
import { eventually } from '../../support';
import { ok, refusal, sql, Tenant } from '../../support/api';
import { FeedReader, outline } from '../../support/feed';
import { withNats } from '../../support/stored';
import { useTimedStack } from '../../support/timed-stack';
import { startRun } from '../chats/copies';

const timed = useTimedStack({ SESSIONLOG_DRAFT_TTL_SECONDS: '7200', SESSIONLOG_FEED_TTL_DAYS: '2' });

it('keeps a draft for SESSIONLOG_DRAFT_TTL_SECONDS after its lease, and then frees its memory', async () => {
  const { alice } = await timed.tenant({ reset: { mode: 'none' } });
  const draft = () => ok(alice.get('/v1/sessions/main/draft'));
  const run = await startRun(alice);
  await ok(run.write(0, ['kept']));
  await ok(run.release());
  await timed.swept();

  timed.advance(1.5 * HOUR_MS);
  await timed.swept();
  expect(await draft()).toMatchObject({ state: 'ended', chunks: ['kept'] });
  timed.advance(HOUR_MS);
  expect(await draft()).toMatchObject({ state: 'gone', chunks: [] });
  await withNats(timed.stack, async (connection) => {
    const { streams } = await connection.jetstreamManager();
    await eventually(async () => {
      timed.advance(HOUR_MS);
      return (await streams.info('SESSIONLOG_DRAFTS')).state.messages === 0;
    });
  });
});

it('lets a reader of the feed stay away for SESSIONLOG_FEED_TTL_DAYS', async () => {
  const { name, alice } = await timed.tenant({ reset: { mode: 'none' } });
  const worker = await new Tenant(timed.stack, name).user('worker', 'feed', 1e9);
  const back = new FeedReader(worker);
  await ok(alice.append('main', ['one']));
  await back.drain();
  const away = new FeedReader(worker, {}, back.cursor);
  await ok(alice.erase('main', { forget: true }));
  await new FeedReader(worker).drain();

  timed.advance(2 * DAY_MS - HOUR_MS);
  expect(outline(await back.drain())).toEqual(['forgotten']);
  timed.advance(3 * HOUR_MS);
  expect((await refusal(away.request())).code).toBe('DATA_LOSS');
  await eventually(async () => expect(await sql(timed.stack, 'SELECT FROM feed_forgotten')).toEqual([]));
});
