import type { SessionlogClient, SessionView } from '#client';
import { Download, Eraser, RotateCcw, Scale } from 'lucide-react';
import { useApi } from '../shell/api';
import { ConfirmButton, formText } from '../ui/confirm';
import { TextField } from '../ui/controls';
import { downloadLines } from '../ui/download';
import { count } from '../ui/format';
import { Notice } from '../ui/states';

/** The lines that `sessionlog export` writes. In JSON text a line break can only be white space. */
async function* exportLines(api: SessionlogClient, { principal, ref }: SessionView, signal: AbortSignal) {
  for await (const page of api.pages(ref, { principal, generation: 'all', raw: true, signal })) {
    if (page.availability === 'unknown') throw new Error('The session no longer exists.');
    for (const { raw } of page.events) yield raw.replace(/\r?\n/g, ' ');
  }
}

export function SessionActions({ view, onChanged }: { view: SessionView; onChanged: () => void }) {
  const api = useApi();
  const { principal, ref } = view;
  const subject = <strong>{ref}</strong>;
  const stopsRun = view.lease && (
    <Notice tone="warn">This stops the run that {view.lease.holder} has under way.</Notice>
  );

  return (
    <>
      <ConfirmButton
        icon={Download}
        caption="Export"
        title="Export this session?"
        verb="Download"
        action={(_, signal) => downloadLines(ref, 'jsonl', exportLines(api, view, signal))}
        cancellable
      >
        <p>The file holds the data of each retained event of {subject}, a line each, from all generations.</p>
        {view.availability !== 'retained' && (
          <Notice tone="warn">Part of this history is missing, so the file will not be complete.</Notice>
        )}
      </ConfirmButton>
      <ConfirmButton
        icon={RotateCcw}
        caption="Reset"
        title="Reset this session?"
        verb="Reset session"
        action={(form) => api.reset(ref, { principal, keep_bindings: form.has('keep') }).then(onChanged)}
      >
        <p>
          Generation {count(view.generation)} of {subject} is archived and stays readable. The agent starts afresh.
        </p>
        {stopsRun}
        <label className="check">
          <input type="checkbox" name="keep" /> Keep its bindings to providers’ sessions
        </label>
      </ConfirmButton>
      {view.hold ? (
        <ConfirmButton
          icon={Scale}
          caption="Lift hold"
          title="Lift the legal hold?"
          verb="Lift hold"
          action={() => api.admin.liftHold(ref, { principal }).then(onChanged)}
        >
          <p>Retention applies to {subject} again at once. Events outside the window are hidden, and then destroyed.</p>
        </ConfirmButton>
      ) : (
        <ConfirmButton
          icon={Scale}
          caption="Hold"
          title="Place a legal hold?"
          verb="Place hold"
          action={(form) => api.admin.placeHold(ref, { principal, reason: formText(form, 'reason') }).then(onChanged)}
        >
          <p>Until it is lifted, nothing in {subject} is hidden, pruned or erased. What is already gone stays gone.</p>
          <TextField label="Reason" name="reason" required />
        </ConfirmButton>
      )}
      <ConfirmButton
        icon={Eraser}
        caption="Erase"
        title="Erase this session?"
        verb="Erase for good"
        phrase="erase"
        danger
        disabled={view.hold}
        action={(form) => api.erase(ref, { principal, forget: form.has('forget') }).then(onChanged)}
      >
        <p>
          The events, labels and bindings of {subject} become unreadable at once, and are then destroyed. This cannot be
          undone.
        </p>
        {stopsRun}
        <label className="check">
          <input type="checkbox" name="forget" /> Also forget that the session existed
        </label>
      </ConfirmButton>
    </>
  );
}
