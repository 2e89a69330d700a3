import type { SessionAddress } from '#domain';
import { mendSession } from '../../libs/recovery/src/mending/mend-session';
import { logOn } from './memory-stream';
import type { World } from './world';

class CutOff extends Error {}

/** A shard's owner, around the real `mendSession`. A mend may be cut off after any commit that it puts back. */
export class Mender {
  /** What `saveStores` last kept of each store. */
  saved?: { messages; standIns; end: number; watermark: number; tables };
  private readonly context;
  private running: Promise<unknown> = Promise.resolve();
  private cutOff = false;

  constructor(private readonly world: World) {
    const { stream, projection, random } = world;
    const publish = async (subject, bytes, after) => {
      const position = stream.store(subject, bytes, after);
      // Never twice in a row, so that a caller who waits for the mend gets it.
      if (!this.cutOff && random.chance(0.05)) throw new CutOff();
      return position;
    };
    this.context = {
      log: logOn(Object.assign(Object.create(stream), { publish, store: null }), world.standIns),
      room: { take() {}, force: (_shard, _bytes, publish) => publish() },
      storedBytes: (address, placed) => projection.storedBytes(address, placed),
      checkOwnership() {},
    };
  }

  /** False if it was cut off. */
  mend(address: SessionAddress): Promise<boolean> {
    const { world } = this;
    const mending = this.running.then(async () => {
      try {
        const diagnosis = (await mendSession(this.context, world.projection, address))?.diagnosis;
        if (diagnosis) world.count(`mended ${diagnosis.kind}`);
        this.cutOff = false;
      } catch (error) {
        if (!(error instanceof CutOff)) throw error;
        world.count('mend cut off');
        this.cutOff = true;
      }
      return !this.cutOff;
    });
    this.running = mending;
    return mending;
  }

  /** Brings the two stores to agree. One of them can then be damaged, and the other still has everything. */
  async settle(): Promise<void> {
    const { projection, subjects, others } = this.world;
    await projection.project(Infinity);
    for (const key of [...subjects.map(({ key }) => key), ...others.values()]) while (!(await this.mend(key)));
    const { tables } = projection;
    expect([...tables.divergences]).toEqual([]);
    if (tables.logKeptThrough !== null) await this.world.watermarks.raise(0, tables.position);
    Object.assign(tables, { logKeptThrough: null, missedThrough: 0 });
  }

  takeStock(): void {
    const { stream, projection, watermark } = this.world;
    const { tables } = projection;
    if (stream.end < tables.position) {
      Object.assign(tables, { logKeptThrough: stream.end, missedThrough: 0 });
      stream.end = tables.position;
    } else if (tables.position < watermark) {
      Object.assign(tables, { logKeptThrough: null, missedThrough: watermark });
    }
  }
}
