import { useMutation } from '@tanstack/react-query';
import { LoaderCircle, type LucideIcon } from 'lucide-react';
import { useId, useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import { TextField } from './controls';
import { Notice } from './states';

interface ConfirmProps {
  title: string;
  /** The caption of the button that goes ahead. */
  verb: string;
  danger?: boolean;
  /** A word that must be typed first, for what cannot be undone. */
  phrase?: string;
  /** The action changes nothing, so it may be given up half way. */
  cancellable?: boolean;
  action: (form: FormData, signal: AbortSignal) => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** A modal question. It stays open until its action has succeeded, so that a refusal is seen. */
export function Confirm({ title, verb, danger, phrase, cancellable, action, onClose, children }: ConfirmProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [typed, setTyped] = useState('');
  const [closed] = useState(() => new AbortController());
  const { mutate, isPending, error } = useMutation({ mutationFn: (form: FormData) => action(form, closed.signal) });
  const committed = isPending && !cancellable;
  // Closing the element, rather than unmounting it, gives the focus back to the button that opened it.
  const close = () => dialog.current?.close();
  useLayoutEffect(() => {
    dialog.current?.showModal();
    return () => closed.abort();
  }, [closed]);

  return (
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      onClose={onClose}
      onCancel={(event) => committed && event.preventDefault()}
    >
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (!isPending) mutate(new FormData(event.currentTarget), { onSuccess: close });
        }}
      >
        <h2 id={titleId}>{title}</h2>
        {children}
        {phrase && (
          <TextField
            label={`Type “${phrase}” to confirm`}
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
        )}
        {error && <Notice tone="danger">{error.message}</Notice>}
        <footer className="row">
          <button type="button" className="button" disabled={committed} onClick={close}>
            Cancel
          </button>
          <button
            className={danger ? 'button solid danger' : 'button solid'}
            disabled={phrase !== undefined && typed !== phrase}
          >
            {isPending && <LoaderCircle className="spin" />}
            {verb}
          </button>
        </footer>
      </form>
    </dialog>
  );
}

/** A button that asks before it acts. */
export function ConfirmButton({
  icon: Icon,
  caption,
  disabled,
  ...confirm
}: { icon?: LucideIcon; caption: string; disabled?: boolean } & Omit<ConfirmProps, 'onClose'>) {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <button
        type="button"
        className={confirm.danger ? 'button danger' : 'button'}
        disabled={disabled}
        onClick={() => setAsking(true)}
      >
        {Icon && <Icon />}
        {caption}
      </button>
      {asking && <Confirm {...confirm} onClose={() => setAsking(false)} />}
    </>
  );
}

export function formText(form: FormData, name: string): string {
  const value = form.get(name);
  return typeof value === 'string' ? value : '';
}
