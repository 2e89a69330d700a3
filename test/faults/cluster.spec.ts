import { logStreamName, shardSizeOf } from '#broker';
import { CLUSTER, type Deployment, newDeployment, SERVICES } from './harness/deployment';
import { withNats } from './harness/nats';
import { underLoad } from './harness/run';

jest.setTimeout(600_000);

const SHARD_BYTES = 2 ** 30;

describe('two copies of each service on three NATS nodes', () => {
  let deployment: Deployment;
  beforeAll(async () => {
    deployment = await newDeployment({ ...CLUSTER, env: { SESSIONLOG_LOG_MAX_BYTES: String(SHARD_BYTES) } });
    await deployment.start();
  });
  afterAll(() => deployment.destroy());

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
});
