import type { PolicyDifference, SessionlogClient } from '#client';
import { asSaved, changedSettings, formValuesOf, updateOf, type FormValues } from './form-values';
import { captionOf } from './settings';

export interface SavedPolicy {
  saved: FormValues;
  effective: FormValues;
  etag: string;
}

/** Edits, laid over the policy that is in force, and what they would do to it. */
export interface Plan extends SavedPolicy {
  typed: FormValues;
  change: PolicyDifference;
}

export async function fetchPolicy(api: SessionlogClient, signal: AbortSignal): Promise<SavedPolicy> {
  const [tagged, effective] = await Promise.all([api.admin.getTaggedPolicy({ signal }), api.getPolicy({ signal })]);
  const saved = formValuesOf(tagged.overrides);
  // The effective policy comes from a cache, which may lack an override of a moment ago.
  return { saved, effective: { ...formValuesOf(effective), ...saved }, etag: tagged.etag };
}

export async function fetchPlan(api: SessionlogClient, edits: FormValues, signal: AbortSignal): Promise<Plan> {
  const policy = await fetchPolicy(api, signal);
  const typed = asSaved({ ...policy.saved, ...edits });
  const options = { include: 'change', if_match: policy.etag, signal } as const;
  const { change } = await api.admin.dryRunPolicy(updateOf(policy.saved, typed), options);
  if (!change) throw new Error('The server is of an earlier release, and cannot say what this would change.');
  return { ...policy, typed, change };
}

export function othersChanges(before: FormValues, now: FormValues): string[] {
  return changedSettings(before, now).map((setting) => {
    const [from, to] = [before, now].map((values) => captionOf(setting, values[setting.name]));
    return `Somebody changed “${setting.label}” from ${from} to ${to}.`;
  });
}
