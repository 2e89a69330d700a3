import { leaseView } from '#contracts';
import type { Session } from '#domain';
import { rolledTo } from '#wire';
import { namedFrame } from './frames';

/** What one reader has been told of the session's generation and lease. Changes become `rolled` and `lease` frames. */
export class Announcements {
  generation: number;
  private epoch: number;
  private held: boolean;

  constructor(session: Session | null) {
    this.generation = session?.counters.generation ?? 1;
    this.epoch = session?.attributes.leaseEpoch ?? 0;
    this.held = Boolean(session?.attributes.lease);
  }

  static firstLeaseFrame(session: Session | null): Buffer {
    const lease = session && leaseView(session);
    return namedFrame('lease', { lease, reason: (!lease && session?.attributes.endedLeases.at(-1)?.reason) || null });
  }

  /** In the order of their causes: a lease ends, the generation rolls, the next lease is granted. */
  since(session: Session): Buffer[] {
    const { attributes, counters } = session;
    const held = attributes.lease !== null;
    if (counters.generation === this.generation && attributes.leaseEpoch === this.epoch && held === this.held)
      return [];

    const firstUntold = this.held ? this.epoch : this.epoch + 1;
    const frames = attributes.endedLeases
      .filter(({ epoch }) => epoch >= firstUntold)
      .map(({ reason }) => namedFrame('lease', { lease: null, reason }));
    if (counters.generation > this.generation) {
      frames.push(
        namedFrame('rolled', rolledTo(attributes.incarnation, counters.generation, attributes.generationStart.reason)),
      );
    }
    if (held && (attributes.leaseEpoch > this.epoch || !this.held)) {
      frames.push(namedFrame('lease', { lease: leaseView(session), reason: null }));
    }
    [this.generation, this.epoch, this.held] = [counters.generation, attributes.leaseEpoch, held];
    return frames;
  }
}
