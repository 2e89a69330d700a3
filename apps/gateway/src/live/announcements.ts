import { leaseView, namedFrame, rolledFrame } from '#contracts';
import type { Session } from '#domain';

/** What one reader has been told of the session's generation and lease. Changes become `rolled` and `lease` frames. */
export class Announcements {
  generation: number;
  private epoch: number;
  private held: boolean;

  constructor(session: Session | null) {
    this.generation = session?.progress.generation ?? 1;
    this.epoch = session?.profile.leaseEpoch ?? 0;
    this.held = Boolean(session?.profile.lease);
  }

  static firstLeaseFrame(session: Session | null): Buffer {
    const lease = session && leaseView(session);
    return namedFrame('lease', { lease, reason: (!lease && session?.profile.endedLeases.at(-1)?.reason) || null });
  }

  /** In the order of their causes: a lease ends, the generation rolls, the next lease is granted. */
  since(session: Session): Buffer[] {
    const { profile, progress } = session;
    const held = profile.lease !== null;
    if (progress.generation === this.generation && profile.leaseEpoch === this.epoch && held === this.held) return [];

    const firstUntold = this.held ? this.epoch : this.epoch + 1;
    const frames = profile.endedLeases
      .filter(({ epoch }) => epoch >= firstUntold)
      .map(({ reason }) => namedFrame('lease', { lease: null, reason }));
    if (progress.generation > this.generation) {
      frames.push(rolledFrame(profile.life, progress.generation, profile.generationStart.reason));
    }
    if (held && (profile.leaseEpoch > this.epoch || !this.held)) {
      frames.push(namedFrame('lease', { lease: leaseView(session), reason: null }));
    }
    [this.generation, this.epoch, this.held] = [progress.generation, profile.leaseEpoch, held];
    return frames;
  }
}
