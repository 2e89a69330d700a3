import type { SessionlogClient, SessionView } from '#client';
import { useApi } from '../../shell/api';
import { Outdated } from '../../ui/checked-confirm';
import { downloadLines } from '../../ui/download';
import { plural } from '../../ui/format';
import { Notice } from '../../ui/states';
import { SessionConfirm, Subject, type SessionDialogProps } from '../session-confirm';

/** The lines that `sessionlog export` writes. In JSON text a line break can only be white space. */
async function* exportLines(api: SessionlogClient, view: SessionView, signal: AbortSignal) {
  const { principal, ref } = view;
  for await (const page of api.pages(ref, { principal, generation: 'all', raw: true, signal })) {
    if (page.availability !== view.availability || page.redactions !== view.redactions) throw new Outdated();
    for (const { raw } of page.events) yield raw.replace(/\r?\n/g, ' ');
  }
}

export function ExportDialog(props: SessionDialogProps) {
  const api = useApi();
  return (
    <SessionConfirm
      {...props}
      question={{ title: 'Export this session?', verb: 'Download', cancellable: true }}
      dependsOn={['history', 'redactions']}
      obstacle={(view) => view.availability === 'aged_out' && 'None of its events can be read any more.'}
      action={(_, __, view, signal) => downloadLines(view.ref, 'jsonl', exportLines(api, view, signal))}
    >
      {(view) => (
        <>
          <p>
            The file holds the data of each retained event of <Subject view={view} />, a line each, from all
            generations.
          </p>
          {(view.availability === 'partial' || view.availability === 'unknown') && (
            <Notice tone="warn">Part of this history is missing, so the file will not be complete.</Notice>
          )}
          {view.redactions > 0 && (
            <Notice tone="warn">The data of {plural(view.redactions, 'redacted event')} is gone.</Notice>
          )}
        </>
      )}
    </SessionConfirm>
  );
}
