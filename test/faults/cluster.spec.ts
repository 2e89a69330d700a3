import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { logStreamName, shardSizeOf } from '#broker';
import { eventually, tempDir } from '../support';
import { ok, sql, Tenant } from '../support/api';
import { startConversations } from './harness/conversations';
import { CLUSTER, type Deployment, newDeployment, SERVICES } from './harness/deployment';
import { withNats } from './harness/nats';
import { settled } from './harness/projection';
import { underLoad } from './harness/run';

jest.setTimeout(600_000);

const SHARD_BYTES = 2 ** 30;

describe('two copies of each service on three NATS nodes', () => {
  let deployment: Deployment;
  const configs = tempDir();
  beforeAll(async () => {
    cpSync(join(__dirname, '../../deploy/nats'), configs, { recursive: true });
    const natsConfig = join(configs, 'cluster.conf');
    deployment = await newDeployment({
      ...CLUSTER,
      natsConfig,
      // The scrub would mend what these tests are to notice.
      env: { SESSIONLOG_LOG_MAX_BYTES: String(SHARD_BYTES), SESSIONLOG_SCRUB_SECONDS: '3600' },
    });
    await deployment.start();
  });
  afterAll(() => deployment.destroy());

  const logOf = (roles = SERVICES) =>
    deployment.services.flatMap((service) => (roles.includes(service.role) ? service.output() : [])).join('');

  it('keeps four shards, and every stream and bucket on three replicas', async () => {
    const streams = await withNats(deployment.natsUrl, (manager) => manager.streams.list().next());
    const names = streams.map(({ config }) => config.name);
    expect(names.filter((name) => name.includes('_LOG_')).sort()).toEqual([0, 1, 2, 3].map(logStreamName));
    expect(streams.map(({ config }) => config.num_replicas)).toEqual(names.map(() => 3));
  });

  it("enforces a shard's size itself, also where an earlier release had left that to the replicas", async () => {
    const sizes = () =>
      withNats(deployment.natsUrl, async ({ streams }) => {
        const { config } = await streams.info(logStreamName(0));
        return [config.max_bytes, shardSizeOf(config)];
      });
    expect(await sizes()).toEqual([-1, SHARD_BYTES]);
    await withNats(deployment.natsUrl, ({ streams }) =>
      streams.update(logStreamName(0), { max_bytes: SHARD_BYTES, metadata: {} }),
    );
    expect(await deployment.cli('verify')).toMatchObject({ code: 0 });
    expect(await sizes()).toEqual([-1, SHARD_BYTES]);
    expect(await (await fetch(`${deployment.operatorUrls['ingest-1']}/metrics`)).text()).toContain(
      'room_bytes{limit="shard"',
    );
  });

  it('puts back, unasked, a commit that a newly elected leader lacks', async () => {
    const alice = await new Tenant({ url: deployment.urls[0], token: deployment.token } as never).user();
    for (const key of ['one', 'two', 'three'])
      await eventually(() => ok(alice.append('main', [key], { key, durability: 'projected' })));
    const [{ shard, position }] = await sql(
      deployment,
      'SELECT s.shard, c.position FROM commits c JOIN sessions s USING (session_hash) WHERE c.commit = 2',
    );
    await deployment.untilReplicated();
    await withNats(deployment.natsUrl, async ({ streams }, connection) => {
      await streams.deleteMessage(logStreamName(shard), Number(position));
      const stepDown = `$JS.API.STREAM.LEADER.STEPDOWN.${logStreamName(shard)}`;
      await eventually(async () =>
        expect((await connection.request(stepDown, '', { timeout: 10_000 })).json()).toMatchObject({ success: true }),
      );
    });
    await eventually(() => expect(logOf()).toContain('the log lacks commit 2'), { timeoutMs: 60_000 });
    await settled(deployment);
    expect(await deployment.cli('verify')).toMatchObject({ code: 0 });
  });

  it('loses no acknowledged write and no open stream when a node goes into lame-duck mode', async () => {
    const timesLost = () => logOf().split('Lost the connection to NATS').length;
    const MOVED = 'Moved away from a NATS node in lame-duck mode';
    await deployment.untilReplicated();
    // The caller over NATS is on the third node, which stays.
    const [conversations, lostBefore] = [await startConversations(deployment, 2), timesLost()];
    try {
      await conversations.progress();
      for (const node of deployment.brokers.slice(0, 2)) {
        await node.retire();
        await conversations.progress();
        await node.start();
        await deployment.untilReplicated();
        // Each service picks its node at random, and replay has the streams over NATS.
        if (logOf(['replay']).includes(MOVED)) break;
      }
      await conversations.expectWhole();
      expect(logOf()).toContain(MOVED);
      expect(timesLost()).toBe(lostBefore);
    } finally {
      await conversations.close();
    }
  });

  it('goes on without a stream leader and without a copy of each service, and loses and repeats nothing', async () => {
    const figures = await underLoad(deployment, 1, async (workload) => {
      const victims = [await deployment.leaderOf(0), ...SERVICES.map((role) => deployment.member(`${role}-1`))];
      // None comes back until all are dead, so it is the survivors that serve the appends and the tails.
      for (const victim of victims) {
        await victim.kill();
        await workload.progress();
      }
      await Promise.all(victims.map((victim) => victim.start()));
    });
    expect(figures.retries).toBeGreaterThan(0);
  });

  it('gives every replicated stream a size once the account demands that, and erases in a shard at its very size', async () => {
    const alice = await new Tenant({ url: deployment.urls[0], token: deployment.token } as never).user();
    await eventually(() => ok(alice.append('main', ['one'], { key: 'one' })));
    const file = join(configs, 'nats.conf');
    const demanding = readFileSync(file, 'utf8').replace('max_memory: -1', '$&, max_bytes_required: true');
    // NATS reloads no file that lacks the name that it was started with.
    writeFileSync(file, `${demanding}server_name: $NATS_NAME\n`);
    for (const node of deployment.brokers) process.kill(node.pid, 'SIGHUP');
    await eventually(() => deployment.brokers.every((node) => node.output().includes('Reloaded server configuration')));
    await deployment.untilReplicated();

    expect(await deployment.cli('quota', 'acme')).toMatchObject({ code: 0 });
    await withNats(deployment.natsUrl, async ({ streams }) => {
      const all = await streams.list().next();
      expect(all.filter(({ config }) => config.max_bytes <= 0)).toEqual([]);
      for (const { config, state } of all.filter(({ config }) => config.name.includes('_LOG_'))) {
        expect(config.max_bytes).toBe(SHARD_BYTES);
        await streams.update(config.name, { max_bytes: state.bytes + 1 });
      }
    });
    expect(await eventually(() => alice.data('main'))).toEqual(['one']);
    await eventually(() => ok(alice.erase('main')));
    await eventually(async () => (await ok(alice.view('main'))).availability === 'aged_out');
  });
});
