import { useMutation, useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { useApi } from '../shell/api';
import { plural } from '../ui/format';
import { Card, Page } from '../ui/layout';
import { Loaded, Notice } from '../ui/states';
import { changedSettings, formValuesOf, faultOf, updateOf, type FormValues } from './form-values';
import { Review } from './review';
import { SettingRow } from './setting-row';
import { SECTIONS, SETTINGS } from './settings';

export function PolicyPage() {
  const api = useApi();
  const policy = useQuery({
    queryKey: ['policy'],
    async queryFn({ signal }) {
      const [overrides, effective] = await Promise.all([api.admin.getPolicy({ signal }), api.getPolicy({ signal })]);
      return { saved: formValuesOf(overrides), effective: formValuesOf(effective) };
    },
  });
  return (
    <Page title="Policy" lead="How long events are kept, and when a session starts afresh.">
      <Loaded query={policy}>{(data) => <PolicyForm {...data} reload={policy.refetch} />}</Loaded>
    </Page>
  );
}

function PolicyForm({
  saved,
  effective,
  reload,
}: {
  saved: FormValues;
  effective: FormValues;
  reload: () => Promise<unknown>;
}) {
  const api = useApi();
  const [edits, setEdits] = useState<FormValues>({});
  const [justSaved, setJustSaved] = useState(false);
  const typed = { ...saved, ...edits };
  const changed = changedSettings(saved, typed);
  const faulty = SETTINGS.some((setting) => faultOf(setting, typed[setting.name]));
  const dryRun = useMutation({ mutationFn: (tried: FormValues) => api.admin.dryRunPolicy(updateOf(saved, tried)) });

  const edit = (next: FormValues) => {
    setEdits(next);
    setJustSaved(false);
    dryRun.reset();
  };
  const save = async (reviewed: FormValues) => {
    await api.admin.putPolicy(updateOf(saved, reviewed));
    await reload();
    setEdits({});
    setJustSaved(true);
  };

  return (
    <>
      <form
        className="stack narrow"
        onSubmit={(event) => {
          event.preventDefault();
          dryRun.mutate(typed);
        }}
      >
        {Object.entries(SECTIONS).map(([section, title]) => (
          <Card key={section} title={title}>
            {SETTINGS.filter((setting) => setting.section === section).map((setting) => (
              <SettingRow
                key={setting.name}
                setting={setting}
                override={typed[setting.name]}
                inherited={saved[setting.name] === undefined ? effective[setting.name] : undefined}
                onChange={(text) => edit({ ...edits, [setting.name]: text })}
              />
            ))}
          </Card>
        ))}
        <div className="card row save-bar">
          {dryRun.error ? (
            <Notice tone="danger">{dryRun.error.message}</Notice>
          ) : justSaved ? (
            <Notice tone="good">The policy is saved.</Notice>
          ) : (
            <span className="muted">
              {dryRun.isPending
                ? 'Counting what this would affect…'
                : changed.length > 0
                  ? plural(changed.length, 'unsaved change')
                  : 'You see what a change would affect before it is saved.'}
            </span>
          )}
          <button type="button" className="button" disabled={changed.length === 0} onClick={() => edit({})}>
            Discard
          </button>
          <button className="button solid" disabled={changed.length === 0 || faulty}>
            Review changes
          </button>
        </div>
      </form>
      {dryRun.isSuccess && (
        <Review
          saved={saved}
          effective={effective}
          typed={dryRun.variables}
          impact={dryRun.data}
          save={() => save(dryRun.variables)}
          onClose={dryRun.reset}
        />
      )}
    </>
  );
}
