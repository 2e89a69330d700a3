import type { PrincipalErasure, PrincipalStatus, SessionlogClient } from '#client';
import { useQuery } from '@tanstack/react-query';
import { Download, Eraser, KeyRound } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { link } from '../shell/address';
import { pollWhile, useApi } from '../shell/api';
import { ConfirmButton } from '../ui/confirm';
import { downloadLines } from '../ui/download';
import { count, plural } from '../ui/format';
import { Figure } from '../ui/layout';
import { Loaded, Notice } from '../ui/states';
import { Action } from './action';

async function* exportLines(api: SessionlogClient, principal: string, signal: AbortSignal) {
  for await (const record of api.admin.exportPrincipal(principal, { signal })) yield record.line;
}

function ErasureProgress({ status, erasure }: { status: PrincipalStatus; erasure?: PrincipalErasure }) {
  const { sessions, held, erasures_pending: pending } = status;
  if (pending > 0) {
    return (
      <Notice tone="info">Erasing: {plural(pending, 'session')} to go. Their events are already unreadable.</Notice>
    );
  }
  if (!erasure) return sessions === 0 && <Notice tone="plain">No session is stored for this principal.</Notice>;
  const done = `Erasure complete: ${plural(erasure.erased, 'session')} destroyed.`;
  if (sessions === 0) return <Notice tone="good">{done} No session is left.</Notice>;
  return (
    <Notice tone="warn">
      {done} Still stored: {plural(sessions, 'session')}, {count(held)} on legal hold.
    </Notice>
  );
}

export function Principal({ principal }: { principal: string }) {
  const api = useApi();
  const [erasure, setErasure] = useState<PrincipalErasure>();
  const [revoked, setRevoked] = useState(false);
  const query = useQuery({
    queryKey: ['principal', principal],
    queryFn: ({ signal }) => api.admin.getPrincipal(principal, { signal }),
    refetchInterval: pollWhile<PrincipalStatus>((status) => status.erasures_pending > 0),
  });

  const erase = async () => {
    const started = await api.admin.erasePrincipal(principal);
    // The status on screen is from before the erasure, and its "none pending" would pass for completion.
    await query.refetch();
    setErasure(started);
  };
  const revoke = async () => {
    await api.admin.revokeTokens({ principal });
    setRevoked(true);
  };

  return (
    <Loaded query={query}>
      {(status) => (
        <>
          <dl className="figures">
            <Figure
              label="Sessions"
              value={count(status.sessions)}
              note={<Link href={link('/sessions', { principal })}>List them</Link>}
            />
            <Figure
              label="On legal hold"
              value={count(status.held)}
              note={<Link href={link('/sessions', { principal, hold: 'true' })}>List the holds</Link>}
            />
            <Figure
              label="Erasures pending"
              value={count(status.erasures_pending)}
              note={<Link href={link('/audit', { principal })}>Open the audit trail</Link>}
            />
          </dl>
          <ErasureProgress status={status} erasure={erasure} />
          {revoked && <Notice tone="good">All tokens issued to this principal so far are revoked.</Notice>}
          <div className="card">
            <Action title="Export" help="One NDJSON file: each session, followed by its retained events.">
              <ConfirmButton
                icon={Download}
                caption="Export"
                title="Export this principal’s data?"
                verb="Download"
                action={(_, signal) => downloadLines(principal, 'ndjson', exportLines(api, principal, signal))}
                cancellable
              >
                <p>
                  The file holds everything that is retained for <strong>{principal}</strong>. The export is audited.
                </p>
              </ConfirmButton>
            </Action>
            <Action
              title="Revoke tokens"
              help="Ends every token issued so far. Do this before erasing, or a running agent may write again."
            >
              <ConfirmButton
                icon={KeyRound}
                caption="Revoke tokens"
                title="Revoke this principal’s tokens?"
                verb="Revoke"
                danger
                action={revoke}
              >
                <p>
                  Every token of <strong>{principal}</strong> stops working within a second, on open streams too. If
                  that is you, you are signed out.
                </p>
              </ConfirmButton>
            </Action>
            <Action title="Erase" help="Destroys every session that is not on legal hold, and forgets that it existed.">
              <ConfirmButton
                icon={Eraser}
                caption="Erase"
                title="Erase this principal’s sessions?"
                verb="Erase for good"
                phrase="erase"
                danger
                action={erase}
              >
                <p>
                  This destroys {plural(status.sessions - status.held, 'session')} of <strong>{principal}</strong>, and
                  cannot be undone.
                  {status.held > 0 && ` A legal hold keeps ${count(status.held)} more.`}
                </p>
              </ConfirmButton>
            </Action>
          </div>
        </>
      )}
    </Loaded>
  );
}
