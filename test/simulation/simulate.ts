import * as chats from './chats';
import type { Copy } from './copy';
import * as damage from './damage';
import { Random } from './random';
import * as reads from './reads';
import { expectDestroyed, redact } from './redaction';
import * as relatives from './relatives';
import { World } from './world';
import * as writes from './writes';

const HOUR_MS = 3_600_000;

const mishaps: Record<string, writes.Step> = {
  project: async ({ projection, random }) => projection.project(random.int(1, 12)),
  rebuild: async ({ mender, projection }) => {
    await mender.settle();
    projection.drop();
    mender.takeStock();
  },
  crash: async (world, copy) => (world.copies[world.copies.indexOf(copy)] = world.newCopy()),
  deliverLate: async (world) => world.stream.late.shift()?.() && world.count('landed late'),
  // Whole multiples of 5 s, so that the clock often stands exactly on a deadline.
  tick: async (world) => (world.nowMs += 5000 * world.random.int(0, 8)),
  jumpClock: async (world) => (world.nowMs += world.random.pick([-HOUR_MS / 20, -30_000, -1, 1, 200_000, HOUR_MS])),
  changeWindow: async (world) => {
    const { random } = world;
    world.window = { ms: random.pick([50_000, 300_000, HOUR_MS]), unit: random.pick(['event', 'generation'] as const) };
  },
};
const steps = { ...writes, ...reads, ...chats, ...relatives, ...mishaps, ...damage, redact };

const WRITES = { append: 24, repeat: 8, acquire: 5, renew: 8, release: 2, reset: 2, erase: 1, hold: 1, lift: 4 };
const CHATS = { stop: 3, rename: 2, writeChunks: 5, loseDrafts: 1, share: 2, unshare: 1, readShare: 3 };
const RELATIVES = { fork: 3, readFork: 1, dropFork: 3, cascade: 1 };
const ALL = {
  ...WRITES,
  ...CHATS,
  ...RELATIVES,
  forget: 1,
  redact: 5,
  prune: 5,
  recordReset: 2,
  dispose: 5,
  read: 8,
  resume: 5,
};
const MISHAPS = { rebuild: 1, crash: 2, deliverLate: 5, tick: 12, jumpClock: 2, changeWindow: 1 };
const DAMAGE = {
  saveStores: 2,
  damageBlock: 1,
  loseLog: 1,
  olderLog: 1,
  olderProjection: 1,
  missRemoval: 1,
  missRedaction: 1,
  loseRedaction: 1,
  damageStandIns: 1,
  mend: 2,
  fillLog: 1,
  freeLog: 4,
  silence: 1,
};

/** Runs one seed, and counts what happened. It throws at the first difference from the model. */
export async function simulate(seed: number, length: number, tamper?: (world: World) => void) {
  const random = new Random(seed);
  const world = new World(random);
  const trail: string[] = [];
  const damaging = seed % 2 === 0;
  // In some runs the projection keeps up, and in others it falls far behind.
  const weights = {
    ...ALL,
    ...MISHAPS,
    ...(damaging && DAMAGE),
    project: random.pick([1, 8, 30]),
    forget: random.int(0, 1),
  };

  const take = (name: string, copy: Copy, subject = random.pick(world.subjects)) => {
    trail.push(`${name} ${subject.key.principal}`);
    return steps[name](world, copy, subject);
  };
  world.race = (busy) => {
    world.count('raced');
    return take(
      random.weighted({ ...WRITES, forget: 1, redact: 3, stop: 3, unshare: 1 }),
      world.copies.find((copy) => copy !== busy),
    );
  };
  tamper?.(world);

  const realNow = Date.now;
  Date.now = () => world.nowMs;
  try {
    while (trail.length < length) await take(random.weighted(weights), random.pick(world.copies));

    [world.calm, world.full] = [true, false];
    await world.mender.settle();
    for (let turns = 0; world.projection.tables.deletions.length > 0; turns++) {
      expect(turns).toBeLessThan(100);
      world.nowMs += HOUR_MS;
      await take('dispose', world.copies[0]);
      await world.mender.settle();
    }
    for (const subject of world.subjects) expectDestroyed(world, subject);
    const contents = async () => {
      await world.mender.settle();
      return [...world.subjects.map(({ key }) => key), ...world.others.values()].map((key) =>
        world.projection.contents(key),
      );
    };
    const before = await contents();
    await take('rebuild', world.copies[0]);
    expect(await contents()).toEqual(before);
    for (const subject of world.subjects) await take('read', world.copies[0], subject);
    // A mend would hide the damage that the code itself does.
    if (!damaging) expect(world.seen).not.toHaveProperty(['mended lost']);
    return world.seen;
  } catch (cause) {
    const where = `Seed ${seed} failed at step ${trail.length}, after: ${trail.slice(-12).join(', ')}`;
    throw new Error(`${where}\nRepeat it with SIMULATION_SEED=${seed}.\n${cause.stack}`, { cause });
  } finally {
    Date.now = realNow;
  }
}
