import { ok } from '../../support/api';
import { quietTenant, runner, userTurn } from './runner';

const storyOf = ({ frames }) =>
  frames.map(({ name, body }) =>
    [name, name === 'event' ? body.seq : name === 'caught_up' ? '' : (body.lease?.holder ?? body.reason)]
      .join(' ')
      .trim(),
  );

it.concurrent('tells of each lease and reset, in order with the events', async () => {
  const { alice } = await quietTenant();
  const { acquire, renew, release } = runner(alice);
  await ok(alice.append('main', [userTurn]));
  const tail = await alice.tail('main');
  await tail.until('caught_up');

  const { lease, expires_at, start_cursor } = await ok(acquire({ holder: 'a' }));
  await ok(renew(lease));
  await ok(alice.append('main', ['answer'], { lease }));
  await ok(alice.append('main', [userTurn]));
  await ok(acquire({ holder: 'b' }));
  await ok(release((await ok(acquire({ holder: 'c', force: true }))).lease));
  await ok(acquire({ holder: 'd' }));
  const { session_id } = await ok(alice.reset('main'));
  await ok(alice.append('main', [userTurn]));
  await ok(alice.erase('main'));
  await tail.until('rolled', 2);

  expect(storyOf(tail).join(', ')).toBe(
    'event 1, lease, caught_up, lease a, event 2, lease user_turn, event 3, lease b, lease new_holder, lease c, ' +
      'lease released, lease d, lease reset, rolled manual, event 4, rolled erased',
  );
  expect(tail.named('lease')[1]).toEqual({ lease: { epoch: 1, holder: 'a', expires_at, start_cursor }, reason: null });
  expect(tail.named('rolled')[0]).toEqual({ session_id, generation: 2, reason: 'manual' });
});

it.concurrent('starts with the lease that is held', async () => {
  const { alice } = await quietTenant();
  await ok(runner(alice).acquire());
  expect(await (await alice.tail('main')).until('lease')).toMatchObject({ lease: { holder: 'runner' }, reason: null });
});

it.concurrent('tells when a lease runs out, with nothing written, and only once', async () => {
  const { alice } = await quietTenant();
  await ok(alice.append('main', [userTurn]));
  const tail = await alice.tail('main');
  await tail.until('caught_up');
  await ok(runner(alice).acquire({ ttl_seconds: 1 }));
  await tail.until('lease', 3);
  await ok(alice.append('main', [userTurn]));
  await tail.until('event', 2);
  expect(storyOf(tail).slice(3)).toEqual(['lease runner', 'lease expired', 'event 2']);
});
