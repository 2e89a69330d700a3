import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { SessionlogClient } from '#client';
import { DAY_MS, SECOND_MS } from '#domain';
import { eventually, newTenant, tempDir } from '../support';
import { storedCommits } from '../support/stored';
import { TimedStack } from '../support/timed-stack';
import { newDeployment, SINGLE } from './harness/deployment';

// Forks, new children and cascades take several commits. Here each is killed, or frozen, between two of them.

jest.setTimeout(300_000);

const NOTHING = { log: 0, postgres: 0 };
const clock = new TimedStack();
const planFile = join(tempDir(), 'signal');
const notes = (...values) => values.map((data) => ({ type: 'note', data }));

let deployment, tenant, client, testEnd;
beforeAll(async () => {
  clock.advance(0);
  const hook = `--import ${pathToFileURL(join(__dirname, '../support/signal-after-commits.mjs'))}`;
  const env = { ...clock.clockEnv, NODE_OPTIONS: `${clock.clockEnv.NODE_OPTIONS} ${hook}`, TEST_SIGNAL_FILE: planFile };
  deployment = await newDeployment({ ...SINGLE, env: { ...env, SESSIONLOG_SWEEP_SECONDS: '0.5' } });
  await deployment.start();
});
beforeEach(async () => {
  [tenant, testEnd] = [newTenant(), new AbortController()];
  const token = await deployment.token({ tenant, principal: 'alice', scope: 'read write admin' });
  client = new SessionlogClient({ url: deployment.urls[0], token, retry: { attempts: 1 } });
});
afterEach(() => testEnd.abort());
afterAll(() => deployment.destroy());

const stored = (ref: string) => storedCommits(deployment, tenant, ref);
const dataOf = async (ref: string) => (await client.read(ref)).events.map(({ data }) => data);
const listed = () =>
  eventually(async () => {
    const { sessions, stale } = await client.listSessions();
    return !stale && sessions.map(({ ref }) => ref).sort();
  });

/** Returns once the service has had the signal. `answer` is what the request gives in the end, or its error. */
async function interrupt(service: string, signal: string, commits: number, request) {
  writeFileSync(planFile, JSON.stringify({ service, signal, commits, tenant }));
  const answer = request({ signal: testEnd.signal }).catch((error) => error);
  await eventually(() => !existsSync(planFile));
  const member = deployment.member(`${service}-1`);
  if (signal === 'SIGKILL') {
    await eventually(() => !member.running);
  } else {
    // Stopped from here before it has stopped itself, it would do so once resumed, and for good.
    await eventually(() => /^State:\s+T/m.test(readFileSync(`/proc/${member.pid}/status`, 'utf8')));
    member.pause();
  }
  return { answer, member };
}

describe('a fork', () => {
  const fork = (options = {}) => client.fork('main', { to: 'copy', ...options });
  beforeEach(async () => {
    for (const batch of [notes(1, 2), notes(3)]) await client.append('main', batch);
  });

  it.each([
    ['its beginning', 1],
    ['one batch', 2],
    ['every batch', 3],
  ])('that is killed after %s shows nothing, and the same request finishes it', async (_, commits) => {
    const { member } = await interrupt('session-lifecycle', 'SIGKILL', commits, fork);
    expect(await client.read('copy')).toMatchObject({ reason: 'session_not_found', events: [] });
    expect(await listed()).toEqual(['main']);
    await expect(client.append('copy', notes('intruder'))).rejects.toMatchObject({ code: 'UNAVAILABLE' });

    await member.start();
    await client.append('main', notes('later'));
    await expect(fork({ through_seq: 1 })).rejects.toMatchObject({ code: 'ALREADY_EXISTS' });
    expect(await fork()).toMatchObject({ last_seq: 3, forked_from: { ref: 'main', through_seq: 3 } });
    expect(await dataOf('copy')).toEqual([1, 2, 3]);
  });

  it('that is killed after its last commit is whole', async () => {
    const { member } = await interrupt('session-lifecycle', 'SIGKILL', 4, fork);
    expect(await dataOf('copy')).toEqual([1, 2, 3]);
    await member.start();
    expect(await fork()).toEqual(await client.getSession('copy'));
  });

  it('that nobody finishes is destroyed, and frees its ref', async () => {
    const { member } = await interrupt('session-lifecycle', 'SIGKILL', 2, fork);
    expect((await stored('copy')).log).toBe(2);
    clock.advance(30 * SECOND_MS);
    await eventually(async () => expect(await stored('copy')).toEqual(NOTHING));
    expect(await client.append('copy', notes('new'))).toMatchObject({ first_seq: 1 });
    await member.start();
  });

  it.each([
    ['an erasure of its source', 1, () => client.erase('main'), 'DATA_LOSS'],
    ['an erasure of its source, when all is copied', 3, () => client.erase('main'), 'DATA_LOSS'],
    ['an erasure of its principal', 2, () => client.admin.erasePrincipal('alice'), 'NOT_FOUND'],
    ['a prune', 1, pruneAll, 'DATA_LOSS'],
  ])('that is overtaken by %s is refused, and leaves nothing', async (_, commits, overtake, code) => {
    const { answer, member } = await interrupt('session-lifecycle', 'SIGSTOP', commits, fork);
    await overtake();
    member.resume();
    const outcome = await answer;
    expect(outcome).toMatchObject({ code });
    await eventually(async () => expect(await stored('copy')).toEqual(NOTHING));
  });

  async function pruneAll() {
    await client.admin.putPolicy({ retention: { message_ttl_days: 1 / DAY_MS, prune_grace_hours: 0 } });
    await eventually(async () => expect(await stored('main')).toEqual({ log: 1, postgres: 1 }));
  }

  it('of 100,000 events takes less memory than their size, and keeps to the quota', async () => {
    const batch = notes(...Array(1000).fill('x'.repeat(2000)));
    for (let count = 0; count < 100; count++) await client.append('long', batch);
    const bytes = 100_000 * 2000;
    const { pid } = deployment.member('session-lifecycle-1');
    const peak = () => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) * 1024;
    const before = peak();

    expect(await deployment.cli('quota', tenant, String(bytes + 2 ** 24))).toMatchObject({ code: 0 });
    await expect(client.fork('long', { to: 'copy' })).rejects.toMatchObject({ code: 'QUOTA_EXCEEDED' });
    await eventually(async () => expect(await stored('copy')).toEqual(NOTHING));

    expect(await deployment.cli('quota', tenant, String(3 * bytes))).toMatchObject({ code: 0 });
    expect(await client.fork('long', { to: 'copy' })).toMatchObject({ last_seq: 100_000 });
    expect(peak() - before).toBeLessThan(bytes);
  });
});

describe('a cascade', () => {
  const FAMILY = { root: undefined, a: 'root', b: 'root', 'a/1': 'a', 'a/1/x': 'a/1' };
  const child = (ref: string, parent: string, options = {}) =>
    client.append(ref, notes(ref), { create: { parent }, ...options });
  const cascade = (options = {}) => client.erase('root', { cascade: true, forget: true, ...options });
  const expectAllGone = async (...more: string[]) => {
    for (const ref of [...Object.keys(FAMILY), ...more])
      await eventually(async () => expect([ref, await stored(ref)]).toEqual([ref, NOTHING]));
  };
  beforeEach(async () => {
    for (const [ref, parent] of Object.entries({ ...FAMILY, other: undefined })) await child(ref, parent);
  });

  it.each([
    ['the root', 1],
    ['one child', 2],
    ['all are erased and one is forgotten', 6],
  ])('that is killed after %s is finished by a sweep', async (_, commits) => {
    const { member } = await interrupt('retention', 'SIGKILL', commits, cascade);
    expect(await dataOf('root')).toEqual([]);
    await member.start();
    clock.advance(5 * SECOND_MS);
    await expectAllGone();
    expect([await listed(), await dataOf('other')]).toEqual([['other'], ['other']]);
  });

  it('takes a child that is created under a descendant meanwhile, and refuses one under the root', async () => {
    const { answer, member } = await interrupt('retention', 'SIGSTOP', 1, cascade);
    await child('late', 'a/1');
    await expect(child('refused', 'root')).rejects.toMatchObject({ code: 'NOT_FOUND' });
    member.resume();
    expect(await answer).toMatchObject({ erased: 5, held: 0 });
    await expectAllGone('late', 'refused');
  });

  it('takes a child whose own request is still under way, which is then refused', async () => {
    const { answer, member } = await interrupt('ingest', 'SIGSTOP', 1, (options) => child('late', 'b', options));
    await cascade();
    member.resume();
    expect(await answer).toMatchObject({ code: 'NOT_FOUND' });
    await expectAllGone('late');
  });
});

it('leaves both stores in agreement after all of that', async () => {
  expect(await deployment.cli('verify')).toMatchObject({ code: 0 });
});
