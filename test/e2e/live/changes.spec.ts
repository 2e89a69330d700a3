import { DAY_MS as DAY } from '#domain';
import { ok, refusal, sessionPath, type User } from '../../support/api';
import { useTimedStack } from '../../support/timed-stack';
import { keeping, liftHold, placeHold } from '../retention/shorthand';

const timed = useTimedStack();

async function following(user: User, query: object = { changes: true }) {
  const tail = await user.tail('main', { generation: 'all', ...query });
  await tail.until('caught_up');
  return tail;
}

describe('a stream with `changes`', () => {
  it('names what has changed, without its value, and is silent about appends and runs', async () => {
    const { alice, admin } = await timed.tenant(keeping(null));
    await ok(alice.append('main', ['one']));
    const [tail, plain] = [await following(alice), await following(alice, {})];

    await ok(alice.patch(sessionPath('main'), { title: 'Oslo', labels: { pinned: 'yes' } }));
    await ok(alice.patch(sessionPath('main'), { reset: { mode: 'idle', idle_seconds: 60 } }));
    await ok(placeHold(admin));
    await ok(liftHold(admin));
    await ok(alice.post(sessionPath('main', '/lease'), { holder: 'runner' }));
    await ok(alice.append('main', ['two']));
    await Promise.all([tail.until('event', 2), plain.until('event', 2)]);

    expect(tail.named('changed')).toEqual(
      [['title', 'labels'], ['reset'], ['hold'], ['hold']].map((members) => ({ members })),
    );
    expect(plain.named('changed')).toEqual([]);
  });

  it('tells of a redaction', async () => {
    const { alice } = await timed.tenant(keeping(null));
    await ok(alice.append('main', ['one', 'two']));
    const tail = await following(alice);
    await ok(alice.post(sessionPath('main', '/redact'), { seqs: [1] }));
    expect(await tail.until('changed')).toEqual({ members: ['redaction'] });
  });

  it('tells of an erasure, and again when it is done', async () => {
    const { alice } = await timed.tenant(keeping(null));
    await ok(alice.append('main', ['one', 'two']));
    const tail = await following(alice);
    await ok(alice.erase('main'));
    await tail.until('changed', 2);
    expect(tail.named('changed')).toEqual([{ members: ['erasure', 'availability'] }, { members: ['erasure'] }]);
    expect(await ok(alice.view('main'))).toMatchObject({ erasure: 'done' });
  });

  it('tells of a prune, and ends when the session is forgotten', async () => {
    const { alice } = await timed.tenant(keeping(30, { ledger_ttl_days: 100 }));
    await ok(alice.append('main', ['one']));
    const tail = await following(alice);
    timed.advance(31 * DAY);
    expect(await tail.until('changed')).toEqual({ members: ['availability'] });
    timed.advance(101 * DAY);
    expect(await tail.until('problem')).toMatchObject({ code: 'DATA_LOSS' });
  });

  it('cannot be asked of a page', async () => {
    const { alice } = await timed.tenant();
    expect(await refusal(alice.read('main', { changes: true }))).toMatchObject({
      code: 'INVALID_REQUEST',
      detail: 'changes goes only with a live stream.',
    });
  });
});

it('`erased_through_seq` divides what is missing by reason', async () => {
  const { alice } = await timed.tenant(keeping(30));
  await ok(alice.append('main', ['one', 'two', 'three']));
  const answers = async () => [
    await ok(alice.view('main')),
    await ok(alice.read('main', { generation: 'all' })),
    await ok(alice.messages('main')),
  ];
  for (const answer of await answers()) expect(answer).not.toHaveProperty('erased_through_seq');

  await ok(alice.erase('main'));
  await ok(alice.append('main', ['four', 'five']));
  timed.advance(31 * DAY);
  const page = { missing: { from_seq: 1, to_seq: 5 }, erased_through_seq: 3 };
  expect(await answers()).toMatchObject([{ erased_through_seq: 3 }, page, page]);
});
