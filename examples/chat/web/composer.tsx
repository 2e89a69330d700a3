import { convertFileListToFileUIParts, type FileUIPart } from 'ai';
import { ArrowUp, Paperclip, Square, X } from 'lucide-react';
import { useRef, useState, type Dispatch, type SetStateAction } from 'react';
import type { ChatMessage } from '../server/assistant';
import { IconButton, Problem } from './controls';

const FILES_BYTES = 20_000_000;

export interface Draft {
  text: string;
  files: FileUIPart[];
}

export const EMPTY_DRAFT: Draft = { text: '', files: [] };

export function draftOf({ parts }: ChatMessage): Draft {
  const text = parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n');
  return { text, files: parts.filter((part) => part.type === 'file') };
}

export function joinDrafts(...drafts: Draft[]): Draft {
  return { text: drafts.flatMap(({ text }) => text || []).join('\n'), files: drafts.flatMap(({ files }) => files) };
}

interface Props {
  draft: Draft;
  onChange: Dispatch<SetStateAction<Draft>>;
  disabled: boolean;
  onSend: () => void;
  /** Given while an answer is being written. */
  onStop?: () => void;
}

export function Composer({ draft, onChange, disabled, onSend, onStop }: Props) {
  const picker = useRef<HTMLInputElement>(null);
  const [error, setError] = useState<unknown>();
  const canSend = !disabled && !onStop && (draft.text.trim() !== '' || draft.files.length > 0);

  async function attach(chosen: FileList) {
    const attachedBytes = draft.files.reduce((sum, { url }) => sum + url.length * 0.75, 0);
    if ([...chosen].reduce((sum, { size }) => sum + size, attachedBytes) > FILES_BYTES) {
      throw new Error('The files of one message may have 20 MB in all.');
    }
    const files = await convertFileListToFileUIParts(chosen);
    onChange((before) => ({ ...before, files: [...before.files, ...files] }));
  }
  const detach = (file: FileUIPart) => onChange({ ...draft, files: draft.files.filter((each) => each !== file) });

  return (
    <form
      className="composer"
      onSubmit={(event) => {
        event.preventDefault();
        if (canSend) onSend();
      }}
    >
      <Problem error={error} />
      {draft.files.length > 0 && (
        <ul className="row" aria-label="Attachments">
          {draft.files.map((file, index) => (
            <li key={index} className="badge">
              {file.filename} <IconButton icon={X} label={`Detach ${file.filename}`} onClick={() => detach(file)} />
            </li>
          ))}
        </ul>
      )}
      <div className="line">
        <IconButton icon={Paperclip} label="Attach files" onClick={() => picker.current?.click()} />
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            setError(undefined);
            if (target.files)
              void attach(target.files)
                .catch(setError)
                .finally(() => (target.value = ''));
          }}
        />
        <textarea
          aria-label="Message"
          placeholder="Write a message"
          rows={1}
          autoFocus
          value={draft.text}
          onChange={(event) => onChange({ ...draft, text: event.target.value })}
          onKeyDown={(event) => {
            if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
        {onStop ? (
          <IconButton key="stop" icon={Square} label="Stop" className="primary" onClick={onStop} />
        ) : (
          <IconButton key="send" icon={ArrowUp} label="Send" className="primary" type="submit" disabled={!canSend} />
        )}
      </div>
    </form>
  );
}
