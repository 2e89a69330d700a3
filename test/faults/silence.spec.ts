import { Client } from 'pg';
import { Database, holding } from '#projections';
import { createLogger } from '#runtime';
import { eventually, newTenant, sharedStack } from '../support';
import { ok, sessionPath, User } from '../support/api';
import { type Deployment, newDeployment, SERVICES } from './harness/deployment';
import { Link } from './harness/link';

jest.setTimeout(300_000);

const TAKEOVER_MS = 30_000;

describe('with a second copy of each service', () => {
  let deployment: Deployment;
  beforeAll(async () => {
    deployment = await newDeployment({ brokers: 1, copies: 2, shards: 1, proxied: true });
    await deployment.start();
  });
  afterAll(() => deployment.destroy());

  /** Each service, the projector and the disposals have a part in it. A request that a silent copy gets fails it. */
  async function useEverything(alice: User) {
    const within = <T>(work: Promise<T>) => {
      work.catch(() => undefined);
      return Promise.race([
        work,
        new Promise<never>((_, reject) => setTimeout(reject, 4000, new Error('No answer')).unref()),
      ]);
    };
    const once = async () => {
      const ref = newTenant();
      await ok(alice.append(ref, ['one'], { durability: 'projected' }));
      await ok(alice.post(sessionPath(ref, '/lease'), { holder: 'runner' }));
      expect(await alice.data(ref)).toEqual(['one']);
      await ok(alice.erase(ref));
      await eventually(async () => (await ok(alice.view(ref))).erasure === 'done', { timeoutMs: 4000 });
    };
    await within(Promise.all(Array.from({ length: 8 }, once)));
  }

  const firstCopies = SERVICES.filter((role) => role !== 'gateway').map((role) => `${role}-1`);
  const ofLinks = (server: 'nats' | 'postgres') => ({
    begin: () => firstCopies.forEach((name) => deployment.links[name][server].silence()),
    end: () => firstCopies.forEach((name) => deployment.links[name][server].restore()),
  });

  it.each([
    ['its link to NATS', ofLinks('nats')],
    ['its link to Postgres', ofLinks('postgres')],
    [
      'its process',
      {
        begin: () => firstCopies.forEach((name) => deployment.member(name).pause()),
        end: () => firstCopies.forEach((name) => deployment.member(name).resume()),
      },
    ],
  ])('the others serve everything when %s goes silent', async (_, silence) => {
    const alice = new User(
      { url: deployment.urls[1] } as never,
      await deployment.token({ tenant: newTenant(), principal: 'alice' }),
    );
    // The shard is then the first copy's.
    await deployment.member('replay-2').stop();
    await eventually(() => useEverything(alice));
    await deployment.member('replay-2').start();

    silence.begin();
    await eventually(() => useEverything(alice), { timeoutMs: TAKEOVER_MS }).finally(silence.end);
    await deployment.ready();
  });
});

it.concurrent('takes a lock from a holder that fell silent in the middle of a statement', async () => {
  const UNUSED_LOCK = -1001;
  const { databaseUrl } = sharedStack();
  const holder = new Client({ connectionString: databaseUrl, application_name: 'sessionlog' }).on(
    'error',
    () => undefined,
  );
  await holder.connect();
  await holder.query('SELECT pg_advisory_lock($1, $2)', [0x73_6c_6f_67, UNUSED_LOCK]);
  // A statement that is parsed, and neither run nor ended: Postgres waits for the rest without a time limit.
  holder['connection'].parse({ text: 'SELECT 1' } as never, true);

  const database = await Database.open(databaseUrl, createLogger('silent'));
  const held = await holding(database, UNUSED_LOCK, { wait: true }, async () => 'taken').finally(() =>
    database.close(),
  );
  expect(held).toEqual({ result: 'taken' });
});

it.concurrent('lets a copy start though another fell silent while it had the turn to migrate', async () => {
  const deployment = await newDeployment({ brokers: 1, copies: 1, shards: 1 });
  await deployment.member('postgres').start();
  const link = await Link.to(deployment.databaseUrl);
  const blocker = new Client(deployment.databaseUrl);
  try {
    await (await Database.open(deployment.databaseUrl, createLogger('silent'))).close();
    await blocker.connect();
    await blocker.query('BEGIN; LOCK migrations');
    const silent = Database.open(link.url, createLogger('silent')).catch((error) => error);
    await eventually(async () => (await blocker.query('SELECT FROM pg_locks WHERE NOT granted')).rowCount > 0);
    link.silence();
    await blocker.query('ROLLBACK');

    await (await Database.open(deployment.databaseUrl, createLogger('silent'))).close();
    link.close();
    expect(await silent).toMatchObject({ message: expect.stringMatching(/terminated|ECONN/) });
  } finally {
    link.close();
    await blocker.end();
    await deployment.destroy();
  }
});
