import { Eraser, GitBranch, Pencil, RefreshCw } from 'lucide-react';
import { useState } from 'react';
import type { ChatMessage } from '../server/assistant';
import { api, chatPath } from './api';
import { draftOf, type Draft } from './composer';
import { Confirm, IconButton } from './controls';

interface Props {
  chatId: string;
  message: ChatMessage;
  isRemoved: boolean;
  disabled: boolean;
  onEdit: (draft: Draft) => void;
  onRegenerate: () => void;
  onBranch: () => void;
}

export function MessageActions({ chatId, message, isRemoved, disabled, onEdit, onRegenerate, onBranch }: Props) {
  const [dialog, setDialog] = useState<'edit' | 'remove'>();
  const close = () => setDialog(undefined);
  const { text, files } = draftOf(message);
  const edit = async (fields: FormData) => onEdit({ text: fields.get('text') as string, files });
  const remove = () => api('DELETE', chatPath(chatId, 'messages', message.id));

  return (
    <>
      <fieldset className="actions" disabled={disabled} aria-label="Actions">
        {message.role === 'assistant' && <IconButton icon={RefreshCw} label="Regenerate" onClick={onRegenerate} />}
        {message.role === 'user' && !isRemoved && (
          <IconButton icon={Pencil} label="Edit" onClick={() => setDialog('edit')} />
        )}
        <IconButton icon={GitBranch} label="Branch from here" onClick={onBranch} />
        {!isRemoved && <IconButton icon={Eraser} label="Remove" onClick={() => setDialog('remove')} />}
      </fieldset>
      {dialog === 'edit' && (
        <Confirm title="Edit your message" verb="Save and send" action={edit} onClose={close}>
          <textarea name="text" aria-label="Text" rows={5} defaultValue={text} required={files.length === 0} />
          <p className="muted">All that follows it is replaced by a new answer. To keep that, branch first.</p>
        </Confirm>
      )}
      {dialog === 'remove' && (
        <Confirm title="Remove this message?" verb="Remove" isDestructive action={remove} onClose={close}>
          <p>
            It is destroyed with its files and earlier versions, in share links too. Branches keep their own copies.
          </p>
        </Confirm>
      )}
    </>
  );
}
