import { useMutation } from '@tanstack/react-query';
import { LoaderCircle, type LucideIcon } from 'lucide-react';
import { useEffect, useId, useLayoutEffect, useRef, useState, type FormEvent, type ReactNode } from 'react';
import { TextField } from './controls';
import { Notice } from './states';

export interface Question {
  title: string;
  /** The caption of the button that goes ahead. */
  verb: string;
  danger?: boolean;
  /** A word that must be typed first, for what cannot be undone. */
  phrase?: string;
  /** The action changes nothing, so it may be given up half way. */
  cancellable?: boolean;
}

interface ConfirmProps extends Question {
  /** Says why it cannot go ahead. */
  obstacle?: ReactNode;
  /** Takes the place of a question that needs no answer any more. */
  outcome?: ReactNode;
  action: (form: FormData, signal: AbortSignal) => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** A modal question. It stays open until its action has succeeded, so that a refusal is seen. */
export function Confirm(props: ConfirmProps) {
  const { title, verb, danger, phrase, cancellable, obstacle, outcome, action, onClose, children } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [typed, setTyped] = useState('');
  const [closed] = useState(() => new AbortController());
  const { mutate, isPending, error } = useMutation({ mutationFn: (form: FormData) => action(form, closed.signal) });
  // `isPending` turns true a render later, and a second click can come before that.
  const stage = useRef<'asking' | 'acting' | 'done'>('asking');
  const isCommitted = () => stage.current === 'acting' && !cancellable;
  const untyped = phrase !== undefined && typed !== phrase;
  // Closing the element, rather than unmounting it, gives the focus back to the button that opened it.
  const close = () => dialog.current?.close();
  useLayoutEffect(() => {
    dialog.current?.showModal();
    return () => closed.abort();
  }, [closed]);
  // New facts can remove or disable the control that has the focus. It goes to no button, which a stray Enter would press.
  useEffect(() => {
    const [element, focused] = [dialog.current, document.activeElement];
    if (element?.open && (!element.contains(focused) || focused?.matches(':disabled'))) element.focus();
  });

  const submit = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    if (stage.current !== 'asking') return;
    stage.current = 'acting';
    mutate(new FormData(event.currentTarget), {
      onError: () => (stage.current = 'asking'),
      onSuccess() {
        stage.current = 'done';
        close();
      },
    });
  };

  return (
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      tabIndex={-1}
      onCancel={(event) => isCommitted() && event.preventDefault()}
      // Browsers close a dialog at the second Escape, whatever the page says.
      onClose={() => (isCommitted() ? dialog.current?.showModal() : onClose())}
      onKeyDown={(event) => event.repeat && event.key === 'Enter' && event.preventDefault()}
    >
      {outcome ? (
        <div className="stack">
          <h2 id={titleId}>{title}</h2>
          {outcome}
          <footer className="row">
            <button type="button" className="button" onClick={close}>
              Close
            </button>
          </footer>
        </div>
      ) : (
        <form className="stack" onSubmit={submit}>
          <h2 id={titleId}>{title}</h2>
          {children}
          {!isPending && obstacle}
          {phrase && !obstacle && (
            <TextField
              label={`Type “${phrase}” to confirm`}
              value={typed}
              onChange={(event) => setTyped(event.target.value)}
              autoFocus
            />
          )}
          {error && <Notice tone="danger">{error.message}</Notice>}
          <footer className="row">
            <button type="button" className="button" disabled={isPending && !cancellable} onClick={close}>
              Cancel
            </button>
            <button
              className={danger ? 'button solid danger' : 'button solid'}
              disabled={Boolean(obstacle) || untyped}
              title={untyped && !obstacle ? `Type “${phrase}” first.` : undefined}
              // The rest of a double click, whose start opened this dialog or was refused.
              onClick={(event) => event.detail > 1 && event.preventDefault()}
            >
              {isPending && <LoaderCircle className="spin" />}
              {verb}
            </button>
          </footer>
        </form>
      )}
    </dialog>
  );
}

interface AskButtonProps {
  icon?: LucideIcon;
  caption: string;
  danger?: boolean;
  /** Why it seems to be of no use now. It still opens its dialog, which knows better and has room to explain. */
  unavailable?: string | false;
  dialog: (onClose: () => void) => ReactNode;
}

/** A button that asks before it acts. */
export function AskButton({ icon: Icon, caption, danger, unavailable, dialog }: AskButtonProps) {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <button
        type="button"
        className={danger ? 'button danger' : 'button'}
        aria-disabled={Boolean(unavailable)}
        title={unavailable || undefined}
        onClick={() => setAsking(true)}
      >
        {Icon && <Icon />}
        {caption}
      </button>
      {asking && dialog(() => setAsking(false))}
    </>
  );
}

export function formText(form: FormData, name: string): string {
  const value = form.get(name);
  return typeof value === 'string' ? value : '';
}
