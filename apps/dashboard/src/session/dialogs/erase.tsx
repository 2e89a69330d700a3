import type { SessionView } from '#client';
import { useApi } from '../../shell/api';
import { count } from '../../ui/format';
import { SessionConfirm, StopsRun, Subject, type SessionDialogProps } from '../session-confirm';

export const HELD = 'A session on legal hold cannot be erased. Lift the hold first.';

function wasErased(before: SessionView, now: SessionView | null, form: FormData): boolean {
  if (!now || form.has('forget')) return !now;
  return now.session_id !== before.session_id && (now.erased_through_seq ?? -1) >= before.last_seq;
}

export function EraseDialog(props: SessionDialogProps) {
  const api = useApi();
  return (
    <SessionConfirm
      {...props}
      question={{ title: 'Erase this session?', verb: 'Erase for good', phrase: 'erase', danger: true }}
      dependsOn={['generation', 'events', 'run', 'hold']}
      obstacle={(view) => view.hold && HELD}
      action={(target, form, { ref }) =>
        api.erase(ref, {
          ...target,
          // Otherwise a session that is being written to could never be erased.
          ...(form.has('later') && { if_last_seq: undefined, if_epoch: undefined }),
          forget: form.has('forget'),
        })
      }
      happened={wasErased}
    >
      {(view) => (
        <>
          <p>
            All of <Subject view={view} />, through event {count(view.last_seq)}, becomes unreadable at once and is then
            destroyed, with its title, labels, files, shares and bindings. Its forks and children stay. This cannot be
            undone.
          </p>
          <StopsRun view={view} />
          <label className="check">
            <input type="checkbox" name="forget" /> Also forget that the session existed
          </label>
          <label className="check">
            <input type="checkbox" name="later" /> Also erase what is written while this is open
          </label>
        </>
      )}
    </SessionConfirm>
  );
}
