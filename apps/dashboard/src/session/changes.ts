import type { SessionView } from '#client';
import { count, plural } from '../ui/format';

/** For each thing that a question about a session can depend on, what has become of it. */
const ASPECTS = {
  generation: (before, now) =>
    now.session_id !== before.session_id &&
    (now.generation <= before.generation
      ? 'The session was forgotten, and another has taken its name.'
      : `The session was ${now.erasure ? 'reset or erased' : 'reset'}, and is in generation ${count(now.generation)}.`),
  events: (before, now) =>
    now.last_seq > before.last_seq && `The session has ${plural(now.last_seq - before.last_seq, 'new event')}.`,
  run: (before, now) =>
    now.lease !== null && now.lease.epoch !== before.lease?.epoch && `${now.lease.holder} has begun a run.`,
  hold: (before, now) =>
    now.hold_id !== before.hold_id &&
    (now.hold ? `There is a legal hold, for this reason: “${now.hold_reason}”.` : 'The legal hold was lifted.'),
  history: (before, now) => now.availability !== before.availability && 'What can be read of the history has changed.',
  redactions: (before, now) =>
    now.redactions > before.redactions && `Somebody redacted ${plural(now.redactions - before.redactions, 'event')}.`,
} satisfies Record<string, (before: SessionView, now: SessionView) => string | false>;

export type Aspect = keyof typeof ASPECTS;

export function changesOf(aspects: readonly Aspect[], before: SessionView, now: SessionView): string[] {
  return aspects.flatMap((aspect) => ASPECTS[aspect](before, now) || []);
}
