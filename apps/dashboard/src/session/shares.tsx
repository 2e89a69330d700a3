import { isSessionlogError, type SessionlogClient, type SessionView } from '#client';
import { useQuery } from '@tanstack/react-query';
import { useRef } from 'react';
import { useApi } from '../shell/api';
import { AskButton, Confirm } from '../ui/confirm';
import { count } from '../ui/format';
import { Card } from '../ui/layout';
import { Loaded } from '../ui/states';
import { Time } from '../ui/time';
import { Subject } from './session-confirm';

const DAY_MS = 86_400_000;

/** A policy that was shortened later cuts a share short, for as long as it is in force. */
async function fetchShares(api: SessionlogClient, { principal, ref }: SessionView, signal: AbortSignal) {
  const { shares } = await api.listShares(ref, { principal, signal });
  if (shares.length === 0) return [];
  const { max_share_days: days } = await api.getPolicy({ signal });
  return shares.map((share) => {
    const endMs = Math.min(Date.parse(share.expires_at), Date.parse(share.created_at) + days * DAY_MS);
    return { ...share, endsAt: new Date(endMs).toISOString(), suspended: endMs <= Date.now() };
  });
}

export function Shares({ view }: { view: SessionView }) {
  const api = useApi();
  const { principal, ref } = view;
  const query = useQuery({
    queryKey: ['session', principal, ref, 'shares'],
    queryFn: ({ signal }) => fetchShares(api, view, signal),
  });
  const lookAgain = useRef<HTMLButtonElement>(null);
  const end = async (id: string) => {
    // One that is not found has ended: by now, or by this very call before its reply was lost.
    await api.deleteShare(ref, id, { principal }).catch((error: unknown) => {
      if (!isSessionlogError(error, 'NOT_FOUND')) throw error;
    });
    // The share's own button goes with its row.
    void query.refetch().then(() => lookAgain.current?.focus());
  };
  const refresh = (
    <button ref={lookAgain} type="button" className="quiet" onClick={() => void query.refetch()}>
      Look again
    </button>
  );

  return (
    <Card title="Shares" note={refresh}>
      <Loaded query={query}>
        {(shares) => (
          <ul className="body stack">
            {shares.length === 0 && <li className="muted small">No link to this session is shared.</li>}
            {shares.map((share) => (
              <li key={share.id} className="share">
                <div>
                  Through event {count(share.through_seq)}
                  <div className="muted small">
                    {share.suspended ? (
                      'Suspended by the policy'
                    ) : (
                      <>
                        Until <Time at={share.endsAt} />
                      </>
                    )}
                  </div>
                </div>
                <AskButton
                  caption="End"
                  danger
                  dialog={(close) => (
                    <Confirm
                      title="End this share?"
                      verb="End share"
                      danger
                      action={() => end(share.id)}
                      onClose={close}
                    >
                      <p>
                        The link to <Subject view={view} /> that was made on <Time at={share.created_at} /> stops
                        working, for good. Copies that its readers have made stay with them.
                      </p>
                    </Confirm>
                  )}
                />
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
