import type { Generation, LeaseRecord } from '#client';
import type { Tone } from '../ui/states';

const LEASE_ENDS = {
  released: { title: 'Run finished', why: 'released its lease', tone: 'good' },
  stopped: { title: 'Run stopped', why: 'was asked to stop', tone: 'warn' },
  expired: { title: 'Lease expired', why: 'stopped renewing its lease', tone: 'warn' },
  user_turn: { title: 'Run taken over', why: 'was stopped by a new user turn', tone: 'danger' },
  foreign_write: { title: 'Run taken over', why: 'was stopped by another writer’s append', tone: 'danger' },
  new_holder: { title: 'Run taken over', why: 'lost its lease to a new holder', tone: 'danger' },
  reset: { title: 'Run taken over', why: 'was stopped by a reset', tone: 'danger' },
  erased: { title: 'Run taken over', why: 'was stopped by an erasure', tone: 'danger' },
} satisfies Record<NonNullable<LeaseRecord['reason']>, { title: string; why: string; tone: Tone }>;

const GENERATION_ENDS = {
  daily: 'the daily reset',
  idle: 'the idle limit',
  max_age: 'the maximum age',
  manual: 'a manual reset',
  erased: 'an erasure',
} satisfies Record<NonNullable<Generation['reason']>, string>;

export function describeLeaseEnd({ holder, reason }: LeaseRecord): { title: string; detail: string; tone: Tone } {
  const { title, why, tone } = LEASE_ENDS[reason ?? 'released'];
  return { title, detail: `${holder} ${why}`, tone };
}

/** Why a generation began, if the one before it is still on record. */
export function causeOf(generation: number, generations: readonly Generation[]): string | undefined {
  const reason = generations.find((earlier) => earlier.generation === generation - 1)?.reason;
  return reason ? GENERATION_ENDS[reason] : undefined;
}
