import type { PrincipalStatus, SessionlogClient } from '#client';
import { useRef } from 'react';
import { useApi } from '../shell/api';
import { CheckedConfirm, Outdated } from '../ui/checked-confirm';
import { downloadLines } from '../ui/download';
import { count, plural } from '../ui/format';
import { Name } from '../ui/names';
import { Notice } from '../ui/states';

interface DialogProps {
  principal: string;
  onClose: () => void;
}

type ExportOptions = Parameters<SessionlogClient['admin']['exportPrincipal']>[1];

const NO_SESSION = 'No session is stored under exactly this name.';

export const nothingToExport = ({ sessions }: PrincipalStatus) => sessions === 0 && NO_SESSION;
export const nothingToErase = ({ sessions, held }: PrincipalStatus) =>
  sessions === held && (held > 0 ? 'Every session is on legal hold.' : NO_SESSION);

function useStatus(principal: string) {
  const api = useApi();
  return { api, fetchStatus: (signal: AbortSignal) => api.admin.getPrincipal(principal, { signal }) };
}

async function* exportLines(api: SessionlogClient, principal: string, warned: boolean, options: ExportOptions) {
  for await (const record of api.admin.exportPrincipal(principal, options)) {
    if (record.kind === 'session' && record.session.hidden_events && !warned) throw new Outdated();
    yield record.line;
  }
}

export function ExportDialog({ principal, onClose }: DialogProps) {
  const { api, fetchStatus } = useStatus(principal);
  return (
    <CheckedConfirm
      fetchFacts={fetchStatus}
      question={() => ({ title: 'Export this principal’s data?', verb: 'Download', cancellable: true })}
      changes={(before, now) => (now.hidden_events && !before.hidden_events ? ['Events have left the window.'] : [])}
      obstacle={nothingToExport}
      action={({ hidden_events }, form, signal) => {
        const options = { signal, hold_reasons: form.has('reasons') || undefined };
        return downloadLines(principal, 'ndjson', exportLines(api, principal, Boolean(hidden_events), options));
      }}
      onClose={onClose}
    >
      {({ sessions, held, hidden_events: hidden }) => (
        <>
          <p>
            The file holds all that can be read in {plural(sessions, 'session')} of <Name>{principal}</Name>. The export
            is audited.
          </p>
          {hidden !== undefined && (
            <Notice tone="warn">
              Still stored, but hidden by the retention window and so not in the file: {plural(hidden, 'event')}.
            </Notice>
          )}
          {held > 0 && (
            <label className="check">
              <input type="checkbox" name="reasons" /> Add the reasons for holds, which are not meant for the principal
            </label>
          )}
        </>
      )}
    </CheckedConfirm>
  );
}

export function RevokeDialog({ principal, onDone, onClose }: DialogProps & { onDone: () => void }) {
  const { api, fetchStatus } = useStatus(principal);
  return (
    <CheckedConfirm
      // A leaked token must be revocable while the projection, which the status needs, is behind.
      fetchFacts={(signal) => fetchStatus(signal).catch(() => null)}
      question={() => ({ title: 'Revoke this principal’s tokens?', verb: 'Revoke', danger: true })}
      changes={() => []}
      action={() => api.admin.revokeTokens({ principal })}
      onDone={onDone}
      onClose={onClose}
    >
      {(status) => (
        <>
          <p>
            Every token and share of <Name>{principal}</Name> stops working within a second, on open streams too. If
            that is you, you are signed out.
          </p>
          {status?.sessions === 0 && (
            <Notice tone="warn">
              {NO_SESSION}
              {status.similar?.map((near) => (
                <span key={near}>
                  {' '}
                  The tokens of <Name>{near}</Name> will go on working.
                </span>
              ))}
            </Notice>
          )}
        </>
      )}
    </CheckedConfirm>
  );
}

function countChanges(before: PrincipalStatus, now: PrincipalStatus): string[] {
  return [
    ...(now.sessions === before.sessions ? [] : [`Sessions: ${count(now.sessions)}, not ${count(before.sessions)}.`]),
    ...(now.held === before.held ? [] : [`On legal hold: ${count(now.held)}, not ${count(before.held)}.`]),
  ];
}

export function EraseDialog({ principal, onDone, onClose }: DialogProps & { onDone: (erased: number) => unknown }) {
  const { api, fetchStatus } = useStatus(principal);
  const erased = useRef<number>(undefined);
  return (
    <CheckedConfirm
      fetchFacts={fetchStatus}
      question={() => ({
        title: 'Erase this principal’s sessions?',
        verb: 'Erase for good',
        phrase: 'erase',
        danger: true,
      })}
      changes={countChanges}
      obstacle={nothingToErase}
      action={async ({ sessions, held }) => {
        erased.current = (await api.admin.erasePrincipal(principal, { if_sessions: sessions, if_held: held })).erased;
      }}
      happened={(before, now) => now.sessions === now.held && now.held <= before.held}
      onDone={({ sessions, held }) => onDone(erased.current ?? sessions - held)}
      onClose={onClose}
    >
      {({ sessions, held }) => (
        <p>
          This destroys {plural(sessions - held, 'session')} of <Name>{principal}</Name>, and cannot be undone.
          {held > 0 && ` A legal hold keeps ${count(held)} more.`}
        </p>
      )}
    </CheckedConfirm>
  );
}
