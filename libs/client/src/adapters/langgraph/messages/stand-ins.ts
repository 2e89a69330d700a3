import { isRecord } from '../../../json-text';
import { PLACEHOLDER } from '../../shared/redaction';
import { messageIdOf, type Fields, type Form } from './forms';

/** A message in its place. It has no form if it is redacted. */
export interface Slot {
  /** That of the event with its text. */
  readonly key: string;
  readonly role: string | null | undefined;
  readonly form: Form | undefined;
}

const ID_PREFIX = 'redacted-';

/**
 * A redacted message is left out, unless it is one half of a tool call: providers refuse the other half alone. This
 * gives what stands in for those, by key.
 */
export function standInsFor(slots: readonly Slot[]): Map<string, Form> {
  // Each step is a message, and the tools' results that follow it.
  const steps: { caller?: Slot; results: Slot[] }[] = [{ results: [] }];
  for (const slot of slots) {
    if (slot.role === 'tool') steps.at(-1)?.results.push(slot);
    else steps.push({ caller: slot, results: [] });
  }

  const standIns = new Map<string, Form>();
  for (const { caller, results } of steps) {
    if (caller?.role !== 'assistant') continue;
    const answers = results.flatMap(({ form }) => (typeof form?.fields.tool_call_id === 'string' ? form : []));
    const answered = answers.map(({ fields }) => fields.tool_call_id);
    if (!caller.form) {
      if (answers[0]) standIns.set(caller.key, callerOf(caller, answered, answers[0].kind === 'object'));
      continue;
    }
    const { tool_calls: calls } = caller.form.fields;
    const open = (Array.isArray(calls) ? calls : []).filter(isRecord).filter(({ id }) => !answered.includes(id));
    for (const result of results.filter(({ form }) => !form)) {
      const call = open.shift();
      if (call) standIns.set(result.key, standIn(result, { tool_call_id: call.id }, caller.form.kind === 'object'));
    }
  }
  return standIns;
}

/** `isPlain` is for a graph that keeps its messages as a provider's API has them. */
export function standIn({ key, role }: Slot, more: Fields = {}, isPlain = false): Form {
  if (isPlain) return { kind: 'object', fields: { role, content: PLACEHOLDER, ...more } };
  const kinds: Record<string, string> = { assistant: 'AIMessage', system: 'SystemMessage', tool: 'ToolMessage' };
  return { kind: kinds[role ?? ''] ?? 'HumanMessage', fields: { content: PLACEHOLDER, id: ID_PREFIX + key, ...more } };
}

/** The key of the message that this stands in for, if it does. */
export function keyBehind(form: Form): string | undefined {
  const id = messageIdOf(form);
  return id?.startsWith(ID_PREFIX) && form.fields.content === PLACEHOLDER ? id.slice(ID_PREFIX.length) : undefined;
}

function callerOf(slot: Slot, callIds: readonly unknown[], isPlain: boolean): Form {
  const call = isPlain
    ? { type: 'function', function: { name: 'redacted', arguments: '{}' } }
    : { type: 'tool_call', name: 'redacted', args: {} };
  return standIn(slot, { tool_calls: callIds.map((id) => ({ id, ...call })) }, isPlain);
}
