import type { SessionView } from '#client';
import { CircleStop } from 'lucide-react';
import { useState } from 'react';
import { useApi } from '../../shell/api';
import { Outdated } from '../../ui/checked-confirm';
import { count } from '../../ui/format';
import { Name } from '../../ui/names';
import { SessionConfirm, Subject, type SessionDialogProps } from '../session-confirm';

type Lease = NonNullable<SessionView['lease']>;

/** The dialog stays open when its run ends, and says so. */
export function StopButton({ view }: { view: SessionView }) {
  const [asked, setAsked] = useState<{ run: Lease; sessionId: string } | null>(null);
  const { lease } = view;
  return (
    <>
      {lease && (
        <button type="button" className="button" onClick={() => setAsked({ run: lease, sessionId: view.session_id })}>
          <CircleStop /> {lease.stop_requested ? 'Stopping' : 'Stop'}
        </button>
      )}
      {asked && <StopDialog {...asked} view={view} onClose={() => setAsked(null)} />}
    </>
  );
}

function StopDialog({ run, sessionId, ...props }: SessionDialogProps & { run: Lease; sessionId: string }) {
  const api = useApi();
  // A reset ends a run, and a session that has taken this one's name counts its epochs from 1 again.
  const leaseIn = (view: SessionView | null) =>
    view?.session_id === sessionId && view.lease?.epoch === run.epoch ? view.lease : null;

  return (
    <SessionConfirm
      {...props}
      question={{ title: 'Stop this run?', verb: 'Stop run' }}
      dependsOn={['generation', 'run']}
      obstacle={(view) => {
        const lease = leaseIn(view);
        if (!lease) return 'This run has ended.';
        return lease.stop_requested === true && 'This run has been asked to stop already.';
      }}
      action={async (target, _, { ref }) => {
        const { stopping } = await api.stop(ref, { ...target, epoch: run.epoch });
        if (!stopping) throw new Outdated();
      }}
      happened={(_, now) => leaseIn(now)?.stop_requested ?? !leaseIn(now)}
    >
      {(view) => (
        <p>
          Run {count(run.epoch)} in <Subject view={view} />, by <Name>{run.holder}</Name>, gets a few seconds to store
          what it has, and then loses its lease. No later run is stopped.
        </p>
      )}
    </SessionConfirm>
  );
}
