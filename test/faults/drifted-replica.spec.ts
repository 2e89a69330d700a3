import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Bus, readAll, Stream } from '#broker';
import { createLogger } from '#runtime';
import { eventually, tempDir } from '../support';
import { withNats } from './harness/nats';
import { newBrokers } from './harness/servers';

jest.setTimeout(300_000);

const NAME = 'DRIFTED';
/** A consumer misses one replica of three so often in less than one run in a thousand. */
const TRIES = 18;

const messagesIn = ({ store }) => join(store, 'jetstream/SERVICES/streams', NAME, 'msgs');

async function fill({ members, url }, subjects: string[]) {
  await Promise.all(members.map((member) => member.start()));
  const config = { name: NAME, subjects: ['of.*'], num_replicas: members.length };
  await eventually(() => withNats(url, ({ streams }) => streams.add(config)), { timeoutMs: 120_000 });
  // A node may not have heard of the new stream yet. The id keeps a repeat from being stored twice.
  for (const subject of subjects)
    await eventually(() => withNats(url, (manager) => manager.jetstream().publish(subject, '', { msgID: subject })));
}

// What a crash can leave on nats-server 2.10: one replica lacks a message, and has each later one a position early.
describe('a replica that has drifted from its leader', () => {
  let cluster, alone, drifted, bus: Bus, stream: Stream;

  const replicas = () =>
    eventually(
      async () => {
        const { leader, replicas } = (await withNats(cluster.url, ({ streams }) => streams.info(NAME))).cluster;
        // Soon after its start a follower may answer, and it lists the leader among the others.
        return Boolean(leader) && replicas.every(({ name, current }) => current && name !== leader) && replicas;
      },
      { timeoutMs: 120_000 },
    );

  beforeAll(async () => {
    [cluster, alone] = [await newBrokers(3, tempDir()), await newBrokers(1, tempDir())];
    await Promise.all([fill(cluster, ['of.ada', 'of.bob', 'of.cy']), fill(alone, ['of.bob', 'of.cy', 'of.di'])]);
    const [{ name }] = await replicas();
    drifted = cluster.members.find((member) => member.name === name);
    await Promise.all([drifted.stop(), alone.members[0].stop()]);
    rmSync(messagesIn(drifted), { recursive: true });
    cpSync(messagesIn(alone.members[0]), messagesIn(drifted), { recursive: true });
    await drifted.start();
    await replicas();
    bus = await Bus.connect(cluster.url, 'test', createLogger('silent'));
    stream = new Stream(bus, NAME, false);
  });
  afterAll(async () => {
    await bus?.close();
    await Promise.all([...cluster.members, ...alone.members].map((member) => member.kill()));
  });

  it('is what a consumer reads that NATS places on it', async () => {
    const firstOnDrifted = () =>
      withNats(cluster.url, async (manager) => {
        const consumer = await manager.consumers.add(NAME, { ack_policy: 'none', num_replicas: 1 } as never);
        if (consumer.cluster.leader !== drifted.name) return false;
        return (await (await manager.jetstream().consumers.get(NAME, consumer.name)).next()).subject;
      });
    expect(await eventually(firstOnDrifted, { timeoutMs: 120_000 })).toBe('of.bob');
  });

  it("gives an erasure no position at which the leader has another session's commit", async () => {
    const positions = [];
    for (let count = 0; count < TRIES; count++)
      for await (const position of stream.firstPositions('of.bob', 5)) positions.push(position);
    expect(positions).toEqual(Array(TRIES).fill(2));
  });

  it('is not read by a projector or a backup', async () => {
    const subjects = [];
    for (let count = 0; count < TRIES; count++)
      for await (const batch of readAll(bus, stream)) subjects.push(...batch.map(({ subject }) => subject));
    expect(subjects).toEqual(Array(TRIES).fill(['of.ada', 'of.bob', 'of.cy']).flat());
  });
});
