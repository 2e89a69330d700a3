import type { Message } from '@ag-ui/client';
import { keyOf } from './keys';
import { applyChange, changesBetween, replacement, type StateChange } from './state-changes';

/** A thread's shared state, built from its changes. */
export class ThreadState {
  value: unknown = {};
  /** A change is redacted, and no whole state has followed it. The value is then empty. */
  isLost = false;
  /** After a redaction, the answers since the state began anew. A client that has one has been sent the new state. */
  private laterAnswers: Set<string> | undefined;

  apply(changes: readonly StateChange[]): void {
    for (const change of changes) {
      if (change.path.length === 0 && 'set' in change) this.isLost = false;
      if (!this.isLost) this.value = applyChange(this.value, change);
    }
  }

  lose(): void {
    [this.value, this.isLost, this.laterAnswers] = [{}, true, new Set()];
  }

  noteAnswer(key: string): void {
    if (!this.isLost) this.laterAnswers?.add(key);
  }

  /** Whether a client with these messages may still have a state from before a redaction. */
  mayBeStaleIn(messages: readonly Message[]): boolean {
    const { laterAnswers } = this;
    return laterAnswers !== undefined && !messages.some(({ id }) => laterAnswers.has(keyOf(id)));
  }

  changesTo(state: unknown): StateChange[] {
    const next: unknown = JSON.parse(JSON.stringify(state ?? {}));
    return this.isLost ? [replacement(next)] : changesBetween(this.value, next);
  }
}
