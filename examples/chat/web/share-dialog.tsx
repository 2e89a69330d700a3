import type { NewShare, ShareList } from '@sessionlog/client';
import { useMutation, useQuery } from '@tanstack/react-query';
import { api, chatPath } from './api';
import { CloseButton, Dialog, Problem } from './controls';

const when = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export function ShareDialog({ id, onClose }: { id: string; onClose: () => void }) {
  const list = useQuery({ queryKey: ['shares', id], queryFn: () => api<ShareList>('GET', chatPath(id, 'shares')) });
  const onSuccess = () => list.refetch();
  const create = useMutation({ mutationFn: () => api<NewShare>('POST', chatPath(id, 'shares')), onSuccess });
  const revoke = useMutation({
    mutationFn: (share: string) => api('DELETE', chatPath(id, 'shares', share)),
    onSuccess,
  });

  return (
    <Dialog title="Share this chat" onClose={onClose}>
      <p>Anyone with a link can read the chat as it is now. A link is shown only once.</p>
      <ul className="shares">
        {list.data?.shares.map((share) => (
          <li key={share.id}>
            <div className="row">
              <span className="grow muted">Expires {when.format(new Date(share.expires_at))}</span>
              <button onClick={() => revoke.mutate(share.id)}>Revoke</button>
            </div>
            {share.id === create.data?.id && (
              // After the #, the token reaches no access log.
              <input
                aria-label="Link"
                readOnly
                autoFocus
                value={`${location.origin}/shared/${encodeURIComponent(id)}#${create.data.token}`}
                onFocus={(event) => event.target.select()}
              />
            )}
          </li>
        ))}
      </ul>
      <Problem error={list.error ?? create.error ?? revoke.error} />
      <div className="row end">
        <CloseButton>Close</CloseButton>
        <button className="primary" disabled={create.isPending} onClick={() => create.mutate()}>
          Create a link
        </button>
      </div>
    </Dialog>
  );
}
