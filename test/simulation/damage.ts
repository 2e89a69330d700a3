import type { World } from './world';
import { redact } from './redaction';
import { dispose, forget, type Step } from './writes';

/** The broker crashes, and comes back with less. Nobody is told which sessions that has hit. */
const ofBroker =
  (harm: (world: World) => void): Step =>
  async (world) => {
    await world.mender.settle();
    world.stream.late.length = 0;
    harm(world);
    world.guard.connectionEpoch += 1;
    world.mender.takeStock();
  };

export const saveStores: Step = async ({ mender, stream, standIns, watermark, projection }) => {
  const log = { messages: [...stream.messages], standIns: [...standIns.messages], end: stream.end, watermark };
  mender.saved = { ...log, tables: projection.copy() };
};

export const damageStandIns = ofBroker(({ standIns, random }) => {
  standIns.messages.splice(random.int(0, standIns.messages.length), random.int(1, 3));
});

export const damageBlock = ofBroker(({ stream, random }) => {
  stream.messages.splice(random.int(0, stream.messages.length), random.int(1, 20));
});

export const loseLog = ofBroker((world) => {
  [world.stream.messages, world.standIns.messages, world.stream.end, world.watermark] = [[], [], 0, 0];
});

export const olderLog = ofBroker((world) => {
  const { saved } = world.mender;
  if (!saved) return;
  [world.stream.messages, world.stream.end, world.watermark] = [[...saved.messages], saved.end, saved.watermark];
  world.standIns.messages = [...saved.standIns];
});

export const olderProjection: Step = async ({ mender, projection }) => {
  await mender.settle();
  if (!mender.saved) return;
  projection.tables = mender.saved.tables;
  mender.saved.tables = projection.copy();
  mender.takeStock();
};

/** Left to chance, these steps would seldom come in this order. */
const inOrder =
  (...steps: Step[]): Step =>
  async (world, ...rest) => {
    for (const step of steps) {
      await world.mender.settle();
      world.nowMs += 5000;
      await step(world, ...rest);
    }
  };

export const missRemoval = inOrder(saveStores, forget, dispose, dispose, olderProjection);
export const missRedaction = inOrder(saveStores, redact, dispose, dispose, olderProjection);
export const loseRedaction = inOrder(saveStores, redact, dispose, dispose, olderLog);

export const mend: Step = ({ mender }, _, { key }) => mender.mend(key);

export const fillLog: Step = async (world) => (world.full = true);
export const freeLog: Step = async (world) => (world.full = false);

export const silence: Step = async (world) => (world.silentFor = world.random.int(1, 6));
