import { useMutation } from '@tanstack/react-query';
import type { LucideIcon } from 'lucide-react';
import { useEffect, useId, useRef, type ComponentProps, type ReactNode } from 'react';
import { describe } from './api';

type IconButtonProps = { icon: LucideIcon; label: string } & ComponentProps<'button'>;

export function IconButton({ icon: Icon, label, className = '', ...button }: IconButtonProps) {
  return (
    <button type="button" className={`icon ${className}`} aria-label={label} title={label} {...button}>
      <Icon size={17} aria-hidden />
    </button>
  );
}

export function Problem({ error, children }: { error: unknown; children?: ReactNode }) {
  if (!error) return null;
  return (
    <p className="problem" role="alert">
      {describe(error)} {children}
    </p>
  );
}

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ReactNode;
}

export function Dialog({ title, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby={titleId}>
      <h2 id={titleId}>{title}</h2>
      {children}
    </dialog>
  );
}

/** Closing the element itself gives the focus back to the button that opened it. */
export function CloseButton({ children }: { children: ReactNode }) {
  return (
    <button type="button" onClick={(event) => event.currentTarget.closest('dialog')?.close()}>
      {children}
    </button>
  );
}

interface ConfirmProps extends DialogProps {
  verb: string;
  isDestructive?: boolean;
  action: (fields: FormData) => Promise<unknown>;
}

/** Stays open, and says why, if its action fails. */
export function Confirm({ verb, isDestructive, action, children, ...dialog }: ConfirmProps) {
  const { mutate, isPending, error } = useMutation({
    async mutationFn(form: HTMLFormElement) {
      await action(new FormData(form));
      form.closest('dialog')?.close();
    },
  });
  return (
    <Dialog {...dialog}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          mutate(event.currentTarget);
        }}
      >
        {children}
        <Problem error={error} />
        <div className="row end">
          <CloseButton>Cancel</CloseButton>
          <button className={isDestructive ? 'danger' : 'primary'} disabled={isPending}>
            {verb}
          </button>
        </div>
      </form>
    </Dialog>
  );
}
