import { setTimeout as sleep } from 'node:timers/promises';
import { buckets, logStreamName, noteShardSize } from '#broker';
import type { Random } from '../../simulation/random';
import { eventually } from '../../support';
import type { Deployment } from './deployment';
import type { Member } from './member';
import { withNats } from './nats';
import { isProjected, settled } from './projection';
import { blocksIn, emptyFolder, flipBit, saveFolder } from './stores';
import type { Workload } from './workload';

interface Scene {
  deployment: Deployment;
  workload: Workload;
  random: Random;
  /** The way back to an earlier state of each kind of server. */
  memory: Record<string, (() => void)[]>;
}

/** Past the 15 s after which NATS drops a silent client. */
const LONG_SILENCE_MS = 17_000;

async function whileDead(servers: Member[], work: () => void): Promise<void> {
  await Promise.all(servers.map((server) => server.kill()));
  work();
  await Promise.all(servers.map((server) => server.start()));
}

/** What only the log has when it is damaged is lost for good. So the writers are held until Postgres has everything. */
async function whileProjected(deployment: Deployment, work: () => Promise<unknown>): Promise<void> {
  const writers = deployment.services.filter(({ role }) => role !== 'replay' && role !== 'gateway');
  for (const writer of writers) writer.pause();
  try {
    for (let times = 0; times < 2; times++) await sleep(100).then(() => eventually(() => isProjected(deployment)));
    await work();
  } finally {
    for (const writer of writers) writer.resume();
  }
}

const ofBrokers = ({ deployment }: Scene, harm: () => void) =>
  whileProjected(deployment, () => whileDead(deployment.brokers, harm));

/** Half of the time it is the copy that the last such fault made, from before all that has happened since. */
async function olderCopy({ deployment, workload, random, memory }: Scene, servers: Member[]): Promise<() => void> {
  const [{ role }] = servers;
  if (!memory[role] || random.chance(0.5)) {
    await whileDead(servers, () => (memory[role] = servers.map(({ store }) => saveFolder(store))));
    await workload.progress();
    await workload.pledge();
    await settled(deployment);
  }
  return () => memory[role].forEach((putBack) => putBack());
}

export const DAMAGES = {
  damagedBlock: (scene: Scene) =>
    ofBrokers(scene, () => {
      const { random, deployment } = scene;
      const block = random.pick(blocksIn(random.pick(deployment.brokers).store));
      flipBit(block, (bytes) => random.int(0, bytes.length - 1));
    }),

  lostLog: (scene: Scene) =>
    ofBrokers(scene, () => scene.deployment.brokers.forEach(({ store }) => emptyFolder(store))),

  olderLog: async (scene: Scene) => ofBrokers(scene, await olderCopy(scene, scene.deployment.brokers)),

  async olderPostgres(scene: Scene) {
    const postgres = [scene.deployment.member('postgres')];
    await whileDead(postgres, await olderCopy(scene, postgres));
  },

  emptiedBuckets: ({ deployment }: Scene) =>
    withNats(deployment.natsUrl, async ({ streams }) => {
      for (const bucket of Object.values(buckets)) await eventually(() => streams.purge(`KV_${bucket}`));
    }),

  async fullLog({ deployment, workload }: Scene) {
    const resize = (sizeOf: (bytes: number) => number) =>
      withNats(deployment.natsUrl, async ({ streams }) => {
        for (let shard = 0; shard < deployment.shape.shards; shard++) {
          const { state } = await streams.info(logStreamName(shard));
          const max_bytes = sizeOf(state.bytes);
          await streams.update(
            logStreamName(shard),
            deployment.shape.brokers > 1 ? noteShardSize(max_bytes, {}) : { max_bytes },
          );
        }
      });
    await whileProjected(deployment, () => eventually(() => resize((bytes) => bytes + 1)));
    await workload.pledge();
    await eventually(() => resize(() => -1));
  },

  async silentLink({ deployment, random }: Scene) {
    const links = Object.entries(deployment.links).flatMap(([name, { nats, postgres }]) =>
      name.startsWith('gateway') ? [nats] : [nats, postgres],
    );
    const link = random.pick(links);
    link.silence();
    await sleep(random.chance(0.3) ? LONG_SILENCE_MS : random.int(500, 4000));
    link.restore();
  },
};

export type Damage = keyof typeof DAMAGES;
