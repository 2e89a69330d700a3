import type { Generation, LeaseRecord } from '#client';
import { count } from '../ui/format';
import type { Tone } from '../ui/states';
import { causeOf, describeLeaseEnd } from './reasons';

export interface Moment {
  key: string;
  kind: 'generation' | 'running' | 'finished' | 'stopped';
  at: string | null;
  title: string;
  detail?: string;
  /** The API's word for why it happened. */
  reason?: string | null;
  /** When the run began. */
  since?: string;
  tone: Tone;
}

function leaseMoment(lease: LeaseRecord): Moment {
  const key = `lease ${lease.epoch}`;
  if (!lease.ended_at) {
    return {
      key,
      kind: 'running',
      at: lease.acquired_at,
      title: 'Run under way',
      detail: `${lease.holder} holds the lease`,
      tone: 'info',
    };
  }
  const kind = lease.reason === 'released' ? 'finished' : 'stopped';
  return { key, kind, at: lease.ended_at, since: lease.acquired_at, reason: lease.reason, ...describeLeaseEnd(lease) };
}

/** Generations and runs in one list, newest first. */
export function momentsOf(generations: readonly Generation[], leases: readonly LeaseRecord[]): Moment[] {
  const starts = generations.map(({ generation, started_at }, index): Moment => {
    const earlier = generations.slice(Math.max(0, index - 1), index);
    const cause = causeOf(generation, earlier);
    return {
      key: `generation ${generation}`,
      kind: 'generation',
      at: earlier[0]?.ended_at ?? started_at,
      title: `Generation ${count(generation)} began`,
      detail: cause && `After ${cause}`,
      tone: 'plain',
    };
  });
  // The sort is stable. In one instant, a run is ended before the generation that ends it begins.
  const ended = leases.toReversed().map(leaseMoment);
  const timeOf = ({ at }: Moment) => (at ? Date.parse(at) : 0);
  return [...starts.slice(0, 1), ...ended, ...starts.slice(1)].sort((a, b) => timeOf(a) - timeOf(b)).reverse();
}
