import { isSessionlogError, type Preconditions, type SessionView } from '#client';
import type { ReactNode } from 'react';
import { useApi } from '../shell/api';
import { CheckedConfirm } from '../ui/checked-confirm';
import type { Question } from '../ui/confirm';
import { Name } from '../ui/names';
import { Notice } from '../ui/states';
import { changesOf, type Aspect } from './changes';

/** What every dialog about a session is given. */
export interface SessionDialogProps {
  /** As the page shows it, which may be out of date. */
  view: SessionView;
  onDone?: () => void;
  onClose: () => void;
}

interface SessionConfirmProps extends SessionDialogProps {
  question: Question;
  /** What must not change between the question and the action. */
  dependsOn: readonly Aspect[];
  obstacle?: (view: SessionView) => string | false;
  /** `target` names the session, and has the preconditions that stand for `dependsOn`. */
  action: (
    target: Preconditions & { principal: string },
    form: FormData,
    view: SessionView,
    signal: AbortSignal,
  ) => Promise<unknown>;
  /** `now` is null if the session is gone. */
  happened?: (before: SessionView, now: SessionView | null, form: FormData) => boolean;
  children: (view: SessionView) => ReactNode;
}

function targetOf(view: SessionView, aspects: readonly Aspect[]) {
  return {
    principal: view.principal,
    ...(aspects.includes('generation') && { if_session_id: view.session_id }),
    ...(aspects.includes('events') && { if_last_seq: view.last_seq }),
    ...(aspects.includes('run') && { if_epoch: view.lease?.epoch ?? 0 }),
    ...(aspects.includes('hold') && { if_hold: view.hold_id ?? 'none' }),
  };
}

export function SessionConfirm(props: SessionConfirmProps) {
  const { view: shown, question, dependsOn, obstacle, action, happened, children } = props;
  const api = useApi();
  const fetchView = (signal: AbortSignal) =>
    api.getSession(shown.ref, { principal: shown.principal, signal }).catch((error: unknown) => {
      if (isSessionlogError(error, 'NOT_FOUND')) return null;
      throw error;
    });

  return (
    <CheckedConfirm
      fetchFacts={fetchView}
      version={`${shown.session_id} ${shown.hold_id}`}
      question={() => question}
      changes={(before, now) => (before && now ? changesOf(dependsOn, before, now) : [])}
      obstacle={(view) => (view ? (obstacle?.(view) ?? false) : 'The session no longer exists.')}
      action={async (view, form, signal) => view && action(targetOf(view, dependsOn), form, view, signal)}
      happened={happened && ((before, now, form) => before !== null && happened(before, now, form))}
      onDone={props.onDone}
      onClose={props.onClose}
    >
      {(view) => view && children(view)}
    </CheckedConfirm>
  );
}

export function Subject({ view }: { view: SessionView }) {
  return (
    <>
      <Name>{view.ref}</Name> of <Name>{view.principal}</Name>
    </>
  );
}

export function StopsRun({ view: { lease } }: { view: SessionView }) {
  return lease && <Notice tone="warn">This stops the run that {lease.holder} has under way.</Notice>;
}
