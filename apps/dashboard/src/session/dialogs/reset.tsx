import { useApi } from '../../shell/api';
import { count } from '../../ui/format';
import { SessionConfirm, StopsRun, Subject, type SessionDialogProps } from '../session-confirm';

export function ResetDialog(props: SessionDialogProps) {
  const api = useApi();
  return (
    <SessionConfirm
      {...props}
      question={{ title: 'Reset this session?', verb: 'Reset session' }}
      dependsOn={['generation', 'run']}
      action={(target, form, { ref }) => api.reset(ref, { ...target, keep_bindings: form.has('keep') })}
      happened={(before, now) =>
        now !== null && now.generation > before.generation && now.erased_through_seq === before.erased_through_seq
      }
    >
      {(view) => (
        <>
          <p>
            Generation {count(view.generation)} of <Subject view={view} /> is archived and stays readable. The agent
            starts afresh.
          </p>
          <StopsRun view={view} />
          <label className="check">
            <input type="checkbox" name="keep" /> Keep its bindings to providers’ sessions
          </label>
        </>
      )}
    </SessionConfirm>
  );
}
