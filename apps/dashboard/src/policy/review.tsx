import { useApi } from '../shell/api';
import { CheckedConfirm, Outdated } from '../ui/checked-confirm';
import { count } from '../ui/format';
import { Fact, Figure } from '../ui/layout';
import { Notice } from '../ui/states';
import { doesMore, effectsOf } from './effects';
import { changedSettings, formValuesOf, updateOf, type FormValues } from './form-values';
import { fetchPlan, othersChanges, type Plan } from './plan';
import { captionOf } from './settings';

interface ReviewProps {
  /** The policy that the edits were made on. */
  seen: FormValues;
  edits: FormValues;
  onDone: () => unknown;
  onClose: () => void;
}

const isInForce = ({ saved, typed }: Plan) => changedSettings(saved, typed).length === 0;

function planChanges(before: Plan, now: Plan): string[] {
  return [...othersChanges(before.saved, now.saved), ...(doesMore(before, now) ? ['Your change now does more.'] : [])];
}

export function Review({ seen, edits, onDone, onClose }: ReviewProps) {
  const api = useApi();
  const save = async (plan: Plan, _: FormData, signal: AbortSignal) => {
    if (planChanges(plan, await fetchPlan(api, edits, signal)).length > 0) throw new Outdated();
    await api.admin.putPolicy(updateOf(plan.saved, plan.typed), { if_match: plan.etag });
  };
  return (
    <CheckedConfirm
      fetchFacts={(signal) => fetchPlan(api, edits, signal)}
      question={(plan) => ({ title: 'Save this policy?', verb: 'Save policy', danger: Boolean(plan?.change.sessions) })}
      changes={planChanges}
      obstacle={(plan) => isInForce(plan) && 'The policy already says this.'}
      action={save}
      happened={(_, now) => isInForce(now)}
      onDone={onDone}
      onClose={onClose}
    >
      {(plan) => <PlanView plan={plan} seen={seen} />}
    </CheckedConfirm>
  );
}

function PlanView({ plan, seen }: { plan: Plan; seen: FormValues }) {
  const { saved, typed, effective, change } = plan;
  const others = othersChanges(seen, saved);
  const effects = effectsOf(plan);
  const after = formValuesOf(change.policy);
  return (
    <>
      {others.length > 0 && (
        <Notice tone="warn">
          <strong>This page is out of date.</strong> {others.join(' ')} Saving changes only what is listed below.
        </Notice>
      )}
      <dl className="facts">
        {changedSettings(saved, typed).map((setting) => (
          <Fact key={setting.name} label={setting.label}>
            {captionOf(setting, effective[setting.name])} → <strong>{captionOf(setting, after[setting.name])}</strong>
            {typed[setting.name] === undefined && ' (the default)'}
          </Fact>
        ))}
      </dl>
      {/* These count only what is lost, so their zeros would belie any other effect. */}
      {(change.sessions > 0 || effects.length === 0) && (
        <dl className="figures">
          <Figure label="Sessions affected" value={count(change.sessions)} />
          <Figure label="Events affected" value={count(change.events)} />
        </dl>
      )}
      {effects.map(({ kind, tone, text }) => (
        <Notice key={kind} tone={tone}>
          {text}
        </Notice>
      ))}
      {effects.length === 0 && <Notice tone="good">This change hides and destroys nothing today.</Notice>}
    </>
  );
}
