import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { eventually, newTenant } from '../support';
import { ok, refusal, User } from '../support/api';
import { type Deployment, newDeployment } from './harness/deployment';
import { blocksIn, flipBit } from './harness/stores';

jest.setTimeout(300_000);

const REFS = ['first', 'held', 'idle', 'busy'];
const projected = { durability: 'projected' };

let deployment: Deployment;
beforeEach(async () => {
  deployment = await newDeployment({ brokers: 1, copies: 2, shards: 1 });
  await deployment.start();
});
afterEach(() => deployment.destroy());

// With its index, NATS meets the damage only when it reads the message. Without, it drops the rest of the block.
it.each([
  ['has no index of its blocks', false],
  ['trusts its index', true],
])('mends a flipped bit in an old block when NATS %s, and the hold stands', async (_, withIndex) => {
  const tenant = newTenant();
  const userOf = async (principal, scope?) =>
    new User({ url: deployment.urls[0] } as never, await deployment.token({ tenant, principal, scope }));
  const [alice, admin] = [await userOf('alice'), await userOf('root', 'admin')];
  for (const text of ['one', 'two', 'three'])
    for (const ref of REFS) await ok(alice.append(ref, [`${text} of ${ref}`]));
  await ok(admin.put('/v1/admin/sessions/held/hold', { reason: 'a dispute' }, { principal: 'alice' }));
  for (let megabytes = 0; megabytes < 12; megabytes++) await ok(alice.append('large', ['x'.repeat(2 ** 20)]));
  await ok(alice.append('busy', ['in a later block'], projected));

  const broker = deployment.member('nats-1');
  await (withIndex ? broker.stop() : broker.kill());
  const [oldest, ...later] = blocksIn(broker.store);
  expect(later).not.toEqual([]);
  for (const text of withIndex ? ['two of first', 'a dispute', 'three of idle'] : ['two of first'])
    flipBit(oldest, (bytes) => bytes.indexOf(text));
  if (!withIndex) rmSync(join(dirname(oldest), 'index.db'), { force: true });
  await broker.start();

  await eventually(async () => {
    const { status, body } = await alice.erase('held');
    if (status === 503) return false;
    return body;
  }).then((answer) => expect(answer).toMatchObject({ code: 'ON_HOLD' }));
  for (const ref of REFS) {
    const kept = [
      ...['one', 'two', 'three'].map((text) => `${text} of ${ref}`),
      ...(ref === 'busy' ? ['in a later block'] : []),
    ];
    const appended = await eventually(() => ok(alice.append(ref, ['next'], { key: 'next', ...projected })));
    expect([appended.first_seq, await alice.data(ref)]).toEqual([kept.length + 1, [...kept, 'next']]);
  }

  if (withIndex) expect(await deployment.cli('repair')).toMatchObject({ code: 0 });
  await eventually(async () => expect(await deployment.cli('verify')).toMatchObject({ code: 0 }));
  expect(await deployment.cli('rebuild')).toMatchObject({ code: 0 });
  expect(await refusal(alice.erase('held'))).toMatchObject({ code: 'ON_HOLD' });
  expect(await alice.data('first')).toEqual(['one of first', 'two of first', 'three of first', 'next']);
  expect(await ok(alice.view('large'))).toMatchObject({ last_seq: 12, availability: 'retained' });
  expect(deployment.services.map((service) => service.output()).join()).toContain('Mended a session');
});
