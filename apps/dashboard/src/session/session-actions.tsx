import type { SessionView } from '#client';
import { Download, Eraser, RotateCcw, Scale } from 'lucide-react';
import { AskButton } from '../ui/confirm';
import { EraseDialog, HELD } from './dialogs/erase';
import { ExportDialog } from './dialogs/export';
import { HoldDialog } from './dialogs/hold';
import { ResetDialog } from './dialogs/reset';

export function SessionActions({ view, onChanged }: { view: SessionView; onChanged: () => void }) {
  return (
    <>
      <AskButton icon={Download} caption="Export" dialog={(close) => <ExportDialog view={view} onClose={close} />} />
      <AskButton
        icon={RotateCcw}
        caption="Reset"
        dialog={(close) => <ResetDialog view={view} onDone={onChanged} onClose={close} />}
      />
      <AskButton
        icon={Scale}
        caption={view.hold ? 'Lift hold' : 'Hold'}
        dialog={(close) => <HoldDialog view={view} onDone={onChanged} onClose={close} />}
      />
      <AskButton
        icon={Eraser}
        caption="Erase"
        danger
        unavailable={view.hold && HELD}
        dialog={(close) => <EraseDialog view={view} onDone={onChanged} onClose={close} />}
      />
    </>
  );
}
