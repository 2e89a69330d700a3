import type { PolicyImpact } from '#client';
import { useState } from 'react';
import { Confirm } from '../ui/confirm';
import { count, plural } from '../ui/format';
import { Fact, Figure } from '../ui/layout';
import { Notice } from '../ui/states';
import { changedSettings, type FormValues } from './form-values';
import { optionsOf, type Setting } from './settings';

interface ReviewProps {
  saved: FormValues;
  effective: FormValues;
  typed: FormValues;
  impact: PolicyImpact;
  save: () => Promise<unknown>;
  onClose: () => void;
}

function captionOf(setting: Setting, text: string | undefined): string {
  if (text === undefined) return 'Deployment default';
  if (setting.input.kind === 'number' && text.trim() === '') return setting.input.blank ?? '';
  return optionsOf(setting)?.[text] ?? text;
}

function describeGrace(hours: string | undefined): string {
  if (hours === undefined) return 'destroyed after the deployment’s grace period.';
  if (Number(hours) === 0) return 'destroyed at the next sweep. With no grace period, this cannot be undone.';
  return `destroyed after ${plural(Number(hours), 'hour')}. Until then, lengthening the window brings them back.`;
}

export function Review({ typed, impact, save, onClose, ...current }: ReviewProps) {
  // Saving reloads the policy just before this closes, and the list of changes must not empty itself meanwhile.
  const [{ saved, effective }] = useState(current);
  const removes = impact.events_affected > 0;
  const graceHours =
    typed.prune_grace_hours ?? (saved.prune_grace_hours === undefined ? effective.prune_grace_hours : undefined);
  return (
    <Confirm title="Save this policy?" verb="Save policy" danger={removes} action={save} onClose={onClose}>
      <dl className="facts">
        {changedSettings(saved, typed).map((setting) => (
          <Fact key={setting.name} label={setting.label}>
            {captionOf(setting, effective[setting.name])} → <strong>{captionOf(setting, typed[setting.name])}</strong>
          </Fact>
        ))}
      </dl>
      <dl className="figures">
        <Figure label="Sessions affected" value={count(impact.sessions_affected)} />
        <Figure label="Events affected" value={count(impact.events_affected)} />
      </dl>
      {removes ? (
        <Notice tone="warn">These events are hidden at once, and {describeGrace(graceHours)}</Notice>
      ) : (
        <Notice tone="good">The dry run found no event that this would remove today.</Notice>
      )}
    </Confirm>
  );
}
