import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { SessionlogClient } from '#client';
import { eventually, runCli, startStack, tempDir } from '../../support';
import { sql } from '../../support/api';
import { newDataDir } from '../../support/servers';

jest.setTimeout(240_000);

const message = (data: string) => ({ type: 'message', role: 'user', time: '2020-01-01T00:00:00Z', data });
const succeeds = async (dataDir: string, ...args: string[]) =>
  expect(await runCli(args, { dataDir })).toMatchObject({ code: 0 });

let stack, token, shares, before;
const clientOf = (given = token) => new SessionlogClient({ url: stack.url, token: given });

async function look() {
  const client = clientOf();
  const list = (filter) =>
    eventually(async () => {
      const { sessions, stale } = await client.listSessions({ include: 'last_message', ...filter });
      return !stale && sessions;
    });
  return {
    lists: await Promise.all([{}, { roots: true }, { parent: 'main' }, { forked_from: 'main' }].map(list)),
    pages: await Promise.all(['main', 'copy', 'child', 'doomed child'].map((ref) => client.read(ref))),
    leases: await client.listLeases('main'),
    shares: await client.listShares('main'),
    shared: await Promise.all(
      shares.map((each) =>
        clientOf(each.token)
          .read('main')
          .catch(({ code }) => code),
      ),
    ),
  };
}

beforeAll(async () => {
  stack = await startStack({ env: { SESSIONLOG_SHARDS: '2' } });
  ({ token } = stack.connection);
  const client = clientOf();
  await client.admin.putPolicy({ reset: { mode: 'none' }, max_share_days: 7 });
  await client.append('main', ['one', 'two', 'three'].map(message), { create: { title: 'First' } });
  shares = [await client.createShare('main', { through_seq: 2 }), await client.createShare('main')];
  await client.deleteShare('main', shares[1].id);
  await client.fork('main', { to: 'copy', through_seq: 2 });
  await client.redact('main', [1]);
  await eventually(async () => (await client.getSession('main')).redaction === 'done');
  await client.patchSession('main', { title: 'Second', labels: { pinned: 'yes' } });
  for (const [ref, parent] of [
    ['child', 'main'],
    ['doomed', 'main'],
    ['doomed child', 'doomed'],
  ])
    await client.append(ref, message(ref), { create: { parent, title: ref } });
  await client.erase('doomed', { cascade: true });
  await client.withLease('main', { holder: 'runner' }, async (run) => {
    await run.draft.write('fo');
    await client.stop('main', { grace_seconds: 60 });
    await run.append(message('four'));
  });
  for (const ref of ['doomed', 'doomed child'])
    await eventually(async () => (await client.getSession(ref)).erasure === 'done');

  before = await look();
  const refs = before.lists.map((list) => list.map(({ ref }) => ref).sort());
  expect(refs).toEqual([['child', 'copy', 'main'], ['copy', 'main'], ['child'], ['copy']]);
  expect(before.lists[3]).toMatchObject([{ title: 'First', last_message: { text: 'two' } }]);
  expect(before).toMatchObject({
    leases: { leases: [{ reason: 'stopped' }] },
    shared: [{ title: 'First', events: [{ redacted: true }, { data: 'two' }] }, 'PERMISSION_DENIED'],
  });
}, 240_000);
afterAll(() => stack.stop());

async function restartOn(dataDir: string, meanwhile = () => {}) {
  await stack.stop();
  meanwhile();
  stack = await startStack({ dataDir });
}

it.each([
  ['a rebuild', () => succeeds(stack.dataDir, 'rebuild')],
  [
    'a repair of rows that were edited',
    async () => {
      await sql(stack, 'UPDATE sessions SET parent = NULL, forked_from = NULL, last_message = NULL');
      expect(await runCli(['verify'], { dataDir: stack.dataDir })).toMatchObject({ code: 1 });
      await succeeds(stack.dataDir, 'repair');
    },
  ],
  [
    'the loss of the log',
    () => restartOn(stack.dataDir, () => rmSync(join(stack.dataDir, 'nats'), { recursive: true })),
  ],
  [
    'a backup and a restore',
    async () => {
      const [folder, dataDir] = [join(tempDir(), 'backup'), await newDataDir()];
      await succeeds(stack.dataDir, 'backup', folder);
      await succeeds(dataDir, 'restore', folder);
      await restartOn(dataDir);
    },
  ],
])('gives the same titles, previews, children, forks, shares and redactions after %s', async (_, recover) => {
  await recover();
  expect(await look()).toEqual(before);
  await eventually(() => succeeds(stack.dataDir, 'verify'));
  expect(await clientOf().fork('main', { to: 'copy', through_seq: 2 })).toMatchObject({ last_seq: 2 });
});
