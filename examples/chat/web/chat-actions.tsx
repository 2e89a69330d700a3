import type { StoredChat } from '@sessionlog/client/ai-sdk';
import { PenLine, Share2, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { useLocation } from 'wouter';
import { api, chatPath, refreshSidebar } from './api';
import { Confirm, IconButton } from './controls';
import { ShareDialog } from './share-dialog';

interface Props {
  id: string;
  title: string | null;
  onRenamed: (title: string | null) => void;
}

export function ChatActions({ id, title, onRenamed }: Props) {
  const [, navigate] = useLocation();
  const [dialog, setDialog] = useState<'share' | 'rename' | 'delete'>();
  const close = () => setDialog(undefined);

  async function rename(fields: FormData) {
    // The title may be the first message's words. Stored as a name, they would outlast that message's removal.
    if (fields.get('title') === title) return;
    await api('PATCH', chatPath(id), { body: JSON.stringify({ title: fields.get('title') }) });
    onRenamed((await api<StoredChat>('GET', chatPath(id))).title);
    await refreshSidebar();
  }
  async function remove() {
    await api('DELETE', chatPath(id));
    navigate('/');
  }

  return (
    <>
      <IconButton icon={Share2} label="Share chat" onClick={() => setDialog('share')} />
      <IconButton icon={PenLine} label="Rename chat" onClick={() => setDialog('rename')} />
      <IconButton icon={Trash2} label="Delete chat" onClick={() => setDialog('delete')} />
      {dialog === 'share' && <ShareDialog id={id} onClose={close} />}
      {dialog === 'rename' && (
        <Confirm title="Rename this chat" verb="Rename" action={rename} onClose={close}>
          <input name="title" aria-label="Title" defaultValue={title ?? ''} maxLength={200} />
        </Confirm>
      )}
      {dialog === 'delete' && (
        <Confirm title="Delete this chat?" verb="Delete" isDestructive action={remove} onClose={close}>
          <p>Its messages, files and share links are erased for good. Its branches stay.</p>
        </Confirm>
      )}
    </>
  );
}
