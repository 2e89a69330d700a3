import type { BaseEvent, Message } from '@ag-ui/client';
import { encodeRecord } from '../shared/encoding';
import type { RawNewEvent } from '../shared/writing';
import { keyOf } from './keys';
import type { StateChange } from './state-changes';

export const EVENT = {
  start: 'copilotkit.start',
  /** What the user or the assistant said, which previews and search pick up. */
  said: 'message',
  /** Any other message: a tool's call or result, reasoning, an activity, instructions. */
  message: 'copilotkit.message',
  removed: 'copilotkit.removed',
  state: 'copilotkit.state',
  end: 'copilotkit.end',
} as const;

export interface Records {
  start: { runId: string };
  message: { message: Message };
  state: { changes: StateChange[] };
  /** The run's last event, after any that announce an interrupt. */
  end: { events: BaseEvent[] };
}

export function startRecord(holder: string, runId: string): RawNewEvent {
  return { type: EVENT.start, id: holder, raw: encodeRecord({ runId }) };
}

export function endRecord(holder: string, events: BaseEvent[]): RawNewEvent {
  return { type: EVENT.end, id: holder, raw: encodeRecord({ events }) };
}

/** A redaction keeps `role` and `id`, so these have what a placeholder needs: for a tool's result, its call too. */
export function messageRecord(message: Message): RawNewEvent {
  const { role } = message;
  const isSaid = role === 'user' || (role === 'assistant' && Boolean(message.content));
  const ids = role === 'tool' ? [message.id, message.toolCallId] : [message.id];
  return {
    type: isSaid ? EVENT.said : EVENT.message,
    role,
    id: ids.map(keyOf).join(' '),
    raw: encodeRecord({ message }),
  };
}

export function removalRecord(message: Message): RawNewEvent {
  return { type: EVENT.removed, id: keyOf(message.id), raw: encodeRecord({}) };
}

export function stateRecords(changes: StateChange[]): RawNewEvent[] {
  return changes.length > 0 ? [{ type: EVENT.state, raw: encodeRecord({ changes }) }] : [];
}
