import type { SessionView } from '#client';
import { useState } from 'react';
import { useApi } from '../../shell/api';
import { formText } from '../../ui/confirm';
import { TextField } from '../../ui/controls';
import { Notice } from '../../ui/states';
import { SessionConfirm, Subject, type SessionDialogProps } from '../session-confirm';

/** A session has one hold. A second reason joins the first, so that whoever lifts it sees both. */
const reasonFor = ({ hold_reason: earlier }: SessionView, form: FormData) =>
  [earlier, formText(form, 'reason')].filter(Boolean).join('; ');

/** It stays the question that was asked for, whatever becomes of the hold meanwhile. */
export function HoldDialog(props: SessionDialogProps) {
  const [lifting] = useState(props.view.hold);
  return lifting ? <LiftHold {...props} /> : <PlaceHold {...props} />;
}

function PlaceHold(props: SessionDialogProps) {
  const api = useApi();
  return (
    <SessionConfirm
      {...props}
      question={{ title: 'Place a legal hold?', verb: 'Place hold' }}
      dependsOn={['generation', 'hold']}
      action={(target, form, view) => api.admin.placeHold(view.ref, { ...target, reason: reasonFor(view, form) })}
      happened={(before, now, form) => now?.hold_reason === reasonFor(before, form)}
    >
      {(view) => (
        <>
          <p>
            Until it is lifted, nothing in <Subject view={view} /> is hidden, pruned or erased. What is already gone
            stays gone.
          </p>
          {view.hold && (
            <Notice tone="info">There is a hold already: “{view.hold_reason}”. Your reason is added to it.</Notice>
          )}
          <TextField label="Reason" name="reason" required autoFocus />
        </>
      )}
    </SessionConfirm>
  );
}

function LiftHold(props: SessionDialogProps) {
  const api = useApi();
  return (
    <SessionConfirm
      {...props}
      question={{ title: 'Lift the legal hold?', verb: 'Lift hold' }}
      dependsOn={['hold']}
      obstacle={(view) => !view.hold && 'There is no hold to lift.'}
      action={(target, _, { ref }) => api.admin.liftHold(ref, target)}
      happened={(_, now) => !now?.hold}
    >
      {(view) => (
        <>
          <p>
            Retention applies to <Subject view={view} /> again at once, and it can be erased. Events outside the window
            are hidden, and then destroyed.
          </p>
          {view.hold && <Notice tone="info">This ends the hold for all of its reasons: “{view.hold_reason}”.</Notice>}
        </>
      )}
    </SessionConfirm>
  );
}
