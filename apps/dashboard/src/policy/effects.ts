import { count, plural } from '../ui/format';
import type { Tone } from '../ui/states';
import { changedSettings, formValuesOf } from './form-values';
import type { Plan } from './plan';

export interface Effect {
  kind: string;
  tone: Tone;
  amount: number;
  text: string;
}

/** Counts move with the clock in a busy tenant, where a policy could never be saved if they had to stand still. */
const TOLERATED_GROWTH = 1.1;

const RESETS =
  'Each session gets the new reset rules at its next write, which can reset it at once. Until then, its planned reset stands.';

function describeHidden({ events_hidden: hidden, events_in_grace: inGrace, policy }: Plan['change']): string {
  const start = `This hides ${plural(hidden, 'event')} at once.`;
  if (inGrace === 0) return `${start} No longer window will bring any back.`;
  const grace = plural(policy.retention.prune_grace_hours, 'hour');
  return `${start} For at most ${grace}, a longer window can still bring back ${plural(inGrace, 'hidden event')}.`;
}

/** All that this change does, and nothing that an earlier one did. The gravest comes first. */
export function effectsOf({ change, effective }: Plan): Effect[] {
  const found = (kind: string, tone: Tone, amount: number, text: string) =>
    amount > 0 ? [{ kind, tone, amount, text }] : [];
  const { events_destroyed: destroyed, sessions_forgotten: forgotten, events_restored: restored } = change;
  const { shares_suspended: suspended, shares_restored: resumed, principals_at_limit: atLimit } = change;
  const endsSearch = effective.search === 'true' && !change.policy.search;
  const { retention, max_share_days: shareDays } = change.policy;
  const cutsGrace = change.events_hidden === 0 && retention.prune_grace_hours < Number(effective.prune_grace_hours);
  const hastened = cutsGrace ? change.events_in_grace : 0;
  const cutsShares = shareDays < Number(effective.max_share_days);
  const sharesEnd =
    shareDays > 0
      ? `Every shared link ends at most ${plural(shareDays, 'day')} after it was made.`
      : 'No session can be shared.';
  const resets = changedSettings(effective, formValuesOf(change.policy)).some(({ section }) => section === 'reset');
  return [
    found('destroyed', 'danger', destroyed, `The next sweep destroys ${plural(destroyed, 'event')} for good.`),
    found('forgotten', 'danger', forgotten, `The next sweep forgets ${plural(forgotten, 'session')} for good.`),
    found('hidden', 'warn', change.events_hidden, describeHidden(change)),
    found('hastened', 'warn', hastened, `This leaves less time to bring back ${plural(hastened, 'hidden event')}.`),
    found('resets', 'warn', Number(resets), RESETS),
    found('suspended', 'warn', suspended, `This suspends ${plural(suspended, 'shared link')}.`),
    found('resumed', 'warn', resumed, `This makes ${plural(resumed, 'suspended link')} work again.`),
    found('limit', 'warn', atLimit, `Principals who can then create no further session: ${count(atLimit)}.`),
    found('search', 'warn', Number(endsSearch), 'This destroys the search index, and the text that SQL logins see.'),
    found('shares', 'info', Number(cutsShares), sharesEnd),
    found('restored', 'info', restored, `This makes ${plural(restored, 'hidden event')} readable again.`),
  ].flat();
}

export function doesMore(before: Plan, now: Plan): boolean {
  const shown = new Map(effectsOf(before).map(({ kind, amount }) => [kind, amount]));
  return effectsOf(now).some(({ kind, amount }) => amount > (shown.get(kind) ?? 0) * TOLERATED_GROWTH);
}
