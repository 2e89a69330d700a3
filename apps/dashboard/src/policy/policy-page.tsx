import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { useApi } from '../shell/api';
import { plural } from '../ui/format';
import { Card, Page } from '../ui/layout';
import { Loaded, Notice } from '../ui/states';
import { changedSettings, editsOf, faultOf, type FormValues } from './form-values';
import { fetchPolicy, type SavedPolicy } from './plan';
import { Review } from './review';
import { SettingRow } from './setting-row';
import { SECTIONS, SETTINGS } from './settings';

export function PolicyPage() {
  const api = useApi();
  const policy = useQuery({ queryKey: ['policy'], queryFn: ({ signal }) => fetchPolicy(api, signal) });
  return (
    <Page title="Policy" lead="How long events are kept, and when a session starts afresh.">
      <Loaded query={policy}>{(data) => <PolicyForm {...data} reload={policy.refetch} />}</Loaded>
    </Page>
  );
}

function PolicyForm({ saved, effective, reload }: SavedPolicy & { reload: () => Promise<unknown> }) {
  const [edits, setEdits] = useState<FormValues>({});
  const [justSaved, setJustSaved] = useState(false);
  // Saving reloads the policy just before the review closes, which must not take that for somebody else's change.
  const [review, setReview] = useState<{ seen: FormValues; edits: FormValues } | null>(null);
  const typed = { ...saved, ...edits };
  const changed = changedSettings(saved, typed);
  const faulty = SETTINGS.find((setting) => faultOf(setting, typed[setting.name]));
  const unchanged = changed.length === 0 ? 'Nothing has been changed.' : undefined;
  const hindrance = faulty ? `Correct “${faulty.label}” first.` : unchanged;

  const edit = (next: FormValues) => {
    setEdits(editsOf(saved, next));
    setJustSaved(false);
  };
  const onSaved = async () => {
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
          setReview({ seen: saved, edits });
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
                onChange={(text) => edit({ ...typed, [setting.name]: text })}
              />
            ))}
          </Card>
        ))}
        <div className="card row save-bar">
          {justSaved ? (
            <Notice tone="good">The policy is saved.</Notice>
          ) : (
            <span className="muted">
              {unchanged
                ? `${unchanged} You see what a change would affect before it is saved.`
                : (hindrance ?? plural(changed.length, 'unsaved change'))}
            </span>
          )}
          <button type="button" className="button" disabled={!!unchanged} title={unchanged} onClick={() => edit(saved)}>
            Discard
          </button>
          <button className="button solid" disabled={!!hindrance} title={hindrance}>
            Review changes
          </button>
        </div>
      </form>
      {review && <Review {...review} onDone={onSaved} onClose={() => setReview(null)} />}
    </>
  );
}
