import { leaseView } from '#contracts';
import { isStopping, type Session } from '#domain';
import { rolledTo } from '#wire';
import { type FrameFormat, namedFrame } from './frames';

/** What one reader has been told of the session's generation and lease. Changes become `rolled` and `lease` frames. */
export class Announcements {
  generation: number;
  private epoch: number;
  private lease: LeaseState;

  constructor(
    private readonly format: FrameFormat,
    session: Session | null,
  ) {
    this.generation = session?.counters.generation ?? 1;
    this.epoch = session?.attributes.leaseEpoch ?? 0;
    this.lease = leaseStateOf(session);
  }

  static firstLeaseFrame(format: FrameFormat, session: Session | null): Buffer {
    const lease = session && leaseView(session);
    const reason = (!lease && session?.attributes.endedLeases.at(-1)?.reason) || null;
    return namedFrame(format, 'lease', { lease, reason });
  }

  /** In the order of their causes: a lease ends, the generation rolls, the next lease is granted. */
  since(session: Session): Buffer[] {
    const { format } = this;
    const { leaseEpoch, endedLeases, incarnation, generationStart } = session.attributes;
    const { generation } = session.counters;
    const lease = leaseStateOf(session);
    const leaseChanged = leaseEpoch !== this.epoch || lease !== this.lease;
    if (generation === this.generation && !leaseChanged) return [];

    const firstUntold = this.lease === 'none' ? this.epoch + 1 : this.epoch;
    const frames = endedLeases
      .filter(({ epoch }) => epoch >= firstUntold)
      .map(({ reason }) => namedFrame(format, 'lease', { lease: null, reason }));
    if (generation > this.generation)
      frames.push(namedFrame(format, 'rolled', rolledTo(incarnation, generation, generationStart.reason)));
    if (lease !== 'none' && leaseChanged)
      frames.push(namedFrame(format, 'lease', { lease: leaseView(session), reason: null }));
    [this.generation, this.epoch, this.lease] = [generation, leaseEpoch, lease];
    return frames;
  }
}

type LeaseState = 'none' | 'held' | 'stopping';

function leaseStateOf(session: Session | null): LeaseState {
  if (!session?.attributes.lease) return 'none';
  return isStopping(session) ? 'stopping' : 'held';
}
