import type { PrincipalStatus } from '#client';
import { Download, Eraser, KeyRound } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { changeQuery, link } from '../shell/address';
import { AskButton } from '../ui/confirm';
import { count, plural } from '../ui/format';
import { Figure } from '../ui/layout';
import { Name, NoMatch } from '../ui/names';
import { Loaded, Notice } from '../ui/states';
import { Action } from './action';
import { EraseDialog, ExportDialog, nothingToErase, nothingToExport, RevokeDialog } from './dialogs';
import { usePrincipal } from './use-principal';

interface ProgressProps {
  principal: string;
  status: PrincipalStatus;
  /** How many sessions this page has erased, if any. */
  erased?: number;
}

function Progress({ principal, status, erased }: ProgressProps) {
  const { sessions, held, erasures_pending: pending } = status;
  if (pending > 0) {
    return (
      <Notice tone="info">Erasing: {plural(pending, 'session')} to go. Their events are already unreadable.</Notice>
    );
  }
  if (erased === undefined) {
    return (
      sessions === 0 && (
        <NoMatch name={principal} near={status.similar} onPick={(near) => changeQuery({ principal: near })}>
          No session is stored for
        </NoMatch>
      )
    );
  }
  const destroyed = `${plural(erased, 'session')} destroyed.`;
  if (sessions === 0) return <Notice tone="good">Erasure complete: {destroyed} No session is left.</Notice>;
  return (
    <Notice tone="warn">
      Erasure {sessions === held ? 'complete' : 'incomplete'}: {destroyed} Still stored: {plural(sessions, 'session')},{' '}
      {count(held)} on legal hold.
      {sessions > held && ' The others were written since, or are damaged and need an erasure with force.'}
    </Notice>
  );
}

function Figures({ principal, status }: { principal: string; status: PrincipalStatus }) {
  return (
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
  );
}

export function Principal({ principal }: { principal: string }) {
  const [erased, setErased] = useState<number>();
  const [revoked, setRevoked] = useState(false);
  const query = usePrincipal(principal);
  const onErased = async (sessions: number) => {
    // The status on screen is from before the erasure, and its "none pending" would pass for completion.
    await query.refetch();
    setErased(sessions);
  };

  return (
    <>
      <Loaded query={query}>
        {(status) => (
          <>
            <Figures principal={principal} status={status} />
            <Progress principal={principal} status={status} erased={erased} />
          </>
        )}
      </Loaded>
      {revoked && (
        <Notice tone="good">
          All tokens issued to <Name>{principal}</Name> so far are revoked.
        </Notice>
      )}
      {query.data && (
        <div className="card">
          <Action title="Export" help="One NDJSON file: each session, followed by its retained events and their files.">
            <AskButton
              icon={Download}
              caption="Export"
              unavailable={nothingToExport(query.data)}
              dialog={(close) => <ExportDialog principal={principal} onClose={close} />}
            />
          </Action>
          <Action
            title="Revoke tokens"
            help="Ends every token issued so far. Do this before erasing, or a running agent may write again."
          >
            <AskButton
              icon={KeyRound}
              caption="Revoke tokens"
              danger
              dialog={(close) => <RevokeDialog principal={principal} onDone={() => setRevoked(true)} onClose={close} />}
            />
          </Action>
          <Action title="Erase" help="Destroys every session that is not on legal hold, and forgets that it existed.">
            <AskButton
              icon={Eraser}
              caption="Erase"
              danger
              unavailable={nothingToErase(query.data)}
              dialog={(close) => <EraseDialog principal={principal} onDone={onErased} onClose={close} />}
            />
          </Action>
        </div>
      )}
    </>
  );
}
