import { generateKeyring, signToken } from '#auth';
import { layoutOf } from '../../../apps/cli/src/data-dir/layout';
import { ownDataDir, startServers } from '../../../apps/cli/src/servers/local-servers';
import { type CliProcess, eventually, startCli } from '../../support';
import { ok, refusal, User } from '../../support/api';
import { newDataDir } from '../../support/servers';
import { heartbeat, reasonsOf, runner } from './runner';

// No two services share a process here, so each learns of the others' writes only from the log.
const SERVICES = ['gateway', 'replay', 'ingest', 'ingest', 'session-lifecycle', 'session-lifecycle'];

let servers;
let services: CliProcess[] = [];
let alice: User;

beforeAll(async () => {
  const layout = layoutOf(await newDataDir());
  await ownDataDir(layout);
  servers = await startServers(layout, {});
  const keyring = generateKeyring();
  const env = {
    SESSIONLOG_NATS_URL: servers.natsUrl,
    SESSIONLOG_DATABASE_URL: servers.databaseUrl,
    SESSIONLOG_KEYS: JSON.stringify(keyring),
    SESSIONLOG_PORT: '0',
  };
  services = SERVICES.map((name) => startCli(['serve', name], { env }));
  const [[, url]] = await Promise.all(services.map((service) => service.printed(/is ready(?: at (\S+))?\n/)));
  const token = await signToken(keyring, {
    tenant: 'acme',
    principal: 'alice',
    scopes: ['read', 'write'],
    ttlSeconds: 3600,
  });
  alice = new User({ url, connection: undefined }, token);
}, 300_000);

afterAll(async () => {
  await Promise.all(services.map((service) => service.stop()));
  await servers?.stop();
});

const create = { reset: { mode: 'none' } };

it('grants a lease to one of many racing acquirers', async () => {
  for (const ref of ['a', 'b', 'c']) {
    const holders = Array.from({ length: 12 }, (_, i) => `runner ${i}`);
    const answers = await Promise.all(holders.map((holder) => runner(alice, ref).acquire({ holder, create })));
    const winners = holders.filter((_, i) => answers[i].status === 200);
    expect(winners).toHaveLength(1);
    expect(answers.filter(({ body }) => body.code === 'LEASE_HELD' && body.holder === winners[0])).toHaveLength(11);
  }
});

it('lets nothing of the old holder land after a forced takeover, though ingest has its lease cached', async () => {
  const { acquire, renew } = runner(alice);
  let grant = await ok(acquire({ create }));
  for (let round = 0; round < 10; round++) {
    const { lease, epoch } = grant;
    const write = () => alice.append('main', [`${epoch}`], { lease });
    for (let warming = 0; warming < 4; warming++) await ok(write());
    await ok(renew(lease));

    const [early, next, late] = await Promise.all([write(), ok(acquire({ force: true })), write()]);
    for (const { body } of [early, late])
      expect(body.last_seq <= next.last_seq || body.reason === 'new_holder').toBe(true);
    for (const attempt of [write(), write(), renew(lease)]) expect((await refusal(attempt)).reason).toBe('new_holder');
    expect(await alice.data('main', { after: next.start_cursor })).toEqual([]);
    grant = next;
  }
});

it('does not refuse a writer over a lease that another process has released', async () => {
  const { acquire, release } = runner(alice, 'freed');
  for (let round = 0; round < 5; round++) {
    const { lease } = await ok(acquire({ exclusive: true, create }));
    expect((await refusal(alice.append('freed', ['x']))).code).toBe('LEASE_HELD');
    await ok(release(lease));
    await ok(alice.append('freed', ['x']));
  }
});

it('rolls once when appends race past a deadline', async () => {
  await ok(alice.append('due', ['one'], { create: { reset: { mode: 'none', max_age_seconds: 0.001 } } }));
  const { session_id } = await eventually(async () => {
    const view = await ok(alice.view('due'));
    return view.generation === 2 && view;
  });
  const receipts = await Promise.all(Array.from({ length: 8 }, () => ok(alice.append('due', [heartbeat]))));
  expect(new Set(receipts.map((receipt) => receipt.session_id))).toEqual(new Set([session_id]));
  expect(reasonsOf(await runner(alice, 'due').generations())).toEqual(['max_age', null]);
});
