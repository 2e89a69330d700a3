import type { AgentInputItem } from '@openai/agents-core';
import type { MirroredEvent } from '../shared/mirror';
import { PLACEHOLDER } from '../shared/redaction';
import { eventOf, itemOf } from './items';
import { halfOf } from './tool-pairs';

/** An event, and the item that is given for it. It has none if it is left out. */
interface Slot {
  readonly event: MirroredEvent;
  readonly stored: AgentInputItem | undefined;
  item: AgentInputItem | undefined;
}

/** The items as the framework gets them: a list that a model provider accepts, whichever of them are redacted. */
export function usableItems(live: readonly MirroredEvent[]): readonly MirroredEvent[] {
  if (!live.some(({ redacted }) => redacted)) return live;
  // A compaction item stands for all that is before it, which must not come back in its place.
  const start = live.map(({ redacted, id }) => redacted && id === 'compaction').lastIndexOf(true);
  const slots = live.slice(Math.max(start, 0)).map((event): Slot => {
    const stored = event.redacted ? undefined : itemOf(event);
    return { event, stored, item: stored ?? placeholderFor(event) };
  });

  settleCalls(slots);
  dropLoneReasoning(slots);
  detachFromLostReasoning(slots);
  dropLoneResults(slots);
  return slots.flatMap(({ event, stored, item }) => {
    if (!item) return [];
    return item === stored ? event : { ...event, raw: eventOf(item).raw };
  });
}

function placeholderFor({ type, role }: MirroredEvent): AgentInputItem | undefined {
  if (type !== 'message') return undefined;
  if (role === 'system') return { type, role, content: PLACEHOLDER };
  if (role !== 'assistant') return { type, role: 'user', content: PLACEHOLDER };
  return { type, role, status: 'completed', content: [{ type: 'output_text', text: PLACEHOLDER }] };
}

/** An item's event has its type for an `id`, unless version 0.1 wrote it. */
function mayHaveBeen({ event }: Slot, type: string): boolean {
  return event.redacted === true && event.type === 'item' && (event.id ?? type) === type;
}

/** A function call whose result is redacted gets a placeholder, or the model might call it again. Other calls go. */
function settleCalls(slots: readonly Slot[]): void {
  const unanswered = new Map<string, { call: Slot; resultType: string; candidates: Slot[] }>();
  for (const slot of slots) {
    const half = slot.stored && halfOf(slot.stored);
    if (half?.side === 'call') unanswered.set(half.key, { call: slot, resultType: half.resultType, candidates: [] });
    if (half?.side === 'result') unanswered.delete(half.key);
    for (const { resultType, candidates } of unanswered.values()) {
      if (mayHaveBeen(slot, resultType) || slot.event.role === 'user') candidates.push(slot);
    }
  }
  for (const { call, candidates } of unanswered.values()) {
    // A result comes before the user's next message.
    const result = candidates.find(({ event, item }) => !item || event.role === 'user');
    if (!result || result.item) continue;
    if (call.item?.type !== 'function_call') {
      call.item = undefined;
      continue;
    }
    const { name, namespace, callId, caller } = call.item;
    const output = { type: 'text', text: PLACEHOLDER } as const;
    result.item = { type: 'function_call_result', name, namespace, callId, caller, status: 'completed', output };
  }
}

/** The Responses API refuses a reasoning item without the very item that followed it. */
function dropLoneReasoning(slots: readonly Slot[]): void {
  let isNextLost = false;
  for (const slot of [...slots].reverse()) {
    if (slot.item?.type !== 'reasoning') isNextLost = !slot.item || !slot.stored;
    else if (isNextLost) slot.item = undefined;
  }
}

/** It also refuses an item whose `id` it knows without the reasoning that led to it. Some items need no `id`. */
function detachFromLostReasoning(slots: readonly Slot[]): void {
  let isLost = false;
  for (const slot of slots) {
    const { item, stored, event } = slot;
    if (!item) isLost ||= stored?.type === 'reasoning' || mayHaveBeen(slot, 'reasoning');
    else if (event.role === 'user' || item.type === 'reasoning' || halfOf(item)?.side === 'result') isLost = false;
    else if (isLost && item.type !== 'compaction' && 'id' in item) {
      slot.item = event.type === 'message' || item.type === 'function_call' ? { ...item, id: undefined } : undefined;
    }
  }
}

function dropLoneResults(slots: readonly Slot[]): void {
  const calls = new Set<string>();
  let isAnyLeftOut = false;
  for (const slot of slots) {
    const half = slot.item && halfOf(slot.item);
    if (half?.side === 'call') calls.add(half.key);
    if (half?.side === 'result' && isAnyLeftOut && !calls.has(half.key)) slot.item = undefined;
    isAnyLeftOut ||= !slot.item || !slot.stored;
  }
}
