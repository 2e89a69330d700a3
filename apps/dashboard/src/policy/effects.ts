import { count, plural } from '../ui/format';
import type { Tone } from '../ui/states';
import type { Plan } from './plan';

export interface Effect {
  kind: string;
  tone: Tone;
  text: string;
}

function describeHidden({ events_hidden: hidden, events_in_grace: inGrace, policy }: Plan['change']): string {
  const start = `This hides ${plural(hidden, 'event')} at once.`;
  if (inGrace === 0) return `${start} No longer window will bring any back.`;
  const grace = plural(policy.retention.prune_grace_hours, 'hour');
  return `${start} For at most ${grace}, a longer window can still bring back ${plural(inGrace, 'hidden event')}.`;
}

/** All that this change does, and nothing that an earlier one did. The gravest comes first. */
export function effectsOf({ change, effective }: Plan): Effect[] {
  const found = (kind: string, tone: Tone, amount: number, text: string) => (amount > 0 ? [{ kind, tone, text }] : []);
  const { events_destroyed: destroyed, sessions_forgotten: forgotten, events_restored: restored } = change;
  const { shares_suspended: suspended, shares_restored: resumed, principals_at_limit: atLimit } = change;
  const endsSearch = effective.search === 'true' && !change.policy.search;
  return [
    found('destroyed', 'danger', destroyed, `The next sweep destroys ${plural(destroyed, 'event')} for good.`),
    found('forgotten', 'danger', forgotten, `The next sweep forgets ${plural(forgotten, 'session')} for good.`),
    found('hidden', 'warn', change.events_hidden, describeHidden(change)),
    found('suspended', 'warn', suspended, `This suspends ${plural(suspended, 'shared link')}.`),
    found('resumed', 'warn', resumed, `This makes ${plural(resumed, 'suspended link')} work again.`),
    found('limit', 'warn', atLimit, `Principals who can then create no further session: ${count(atLimit)}.`),
    found('search', 'warn', Number(endsSearch), 'This destroys the search index, and the text that SQL logins see.'),
    found('restored', 'info', restored, `This makes ${plural(restored, 'hidden event')} readable again.`),
  ].flat();
}
