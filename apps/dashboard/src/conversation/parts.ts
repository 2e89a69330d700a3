import { asArray, asObject, firstString, type JsonObject } from './json';

export type Part =
  | { kind: 'text'; text: string }
  | { kind: 'thinking'; text: string }
  | { kind: 'call'; callId?: string; name: string; text: string }
  | { kind: 'result'; callId?: string; name?: string; text: string; failed: boolean }
  /** An image, a file, or a block of a kind that is not known here. */
  | { kind: 'attachment'; name: string; text: string };

const CALL_TYPES = new Set([
  'tool_use',
  'server_tool_use',
  'toolCall',
  'tool-call',
  'tool_call',
  'function',
  'function_call',
  'custom_tool_call',
  'local_shell_call',
  'web_search_call',
]);
const RESULT_TYPES = new Set([
  'tool_result',
  'tool-result',
  'function_call_output',
  'function_call_result',
  'custom_tool_call_output',
]);
const THINKING_TYPES = new Set(['thinking', 'redacted_thinking', 'reasoning']);

const display = (value: unknown) => firstString(value) ?? JSON.stringify(value, null, 2) ?? '';

/** The readable text of a string, a text block, or a list of either. */
export function textOf(content: unknown): string {
  if (Array.isArray(content)) return content.map(textOf).join('\n');
  return firstString(asObject(content)?.text) ?? display(content ?? '');
}

const callIdOf = (block: JsonObject) =>
  firstString(block.call_id, block.callId, block.toolCallId, block.tool_call_id, block.tool_use_id, block.id);

function callOf(block: JsonObject): Part {
  const call = asObject(block.function) ?? block;
  return {
    kind: 'call',
    callId: callIdOf(block),
    name: firstString(call.name, call.toolName, block.type) ?? 'tool',
    text: display(call.input ?? call.arguments ?? call.args ?? call.action),
  };
}

export function resultOf(block: JsonObject): Part {
  return {
    kind: 'result',
    callId: callIdOf(block),
    name: firstString(block.toolName, block.name),
    text: textOf(block.content ?? block.output ?? block.result ?? block.response),
    failed: block.isError === true || block.is_error === true,
  };
}

/** A tool call, a tool result or a stretch of reasoning: formats put these inside a message or beside it. */
export function activityOf(block: JsonObject): Part | undefined {
  const type = firstString(block.type) ?? '';
  if (CALL_TYPES.has(type)) return callOf(block);
  if (RESULT_TYPES.has(type)) return resultOf(block);
  if (THINKING_TYPES.has(type))
    return { kind: 'thinking', text: textOf(block.thinking ?? block.text ?? block.summary ?? block.content) };
  const [call, response] = [asObject(block.functionCall), asObject(block.functionResponse)];
  return call ? callOf(call) : response && resultOf(response);
}

/** A call that is kept together with its outcome, as Gemini CLI and OpenCode keep theirs. */
function toolRun(block: JsonObject): Part[] {
  const state = asObject(block.state) ?? block;
  const [callId, name] = [firstString(block.callID, block.id), firstString(block.tool, block.name) ?? 'tool'];
  const call: Part = { kind: 'call', callId, name, text: display(state.input ?? state.args) };
  const outcome = state.error ?? state.output ?? state.content ?? state.resultDisplay;
  if (outcome === undefined) return [call];
  return [call, { kind: 'result', callId, name, text: textOf(outcome), failed: state.status === 'error' }];
}

/** Gemini CLI's. */
export const toolRunsOf = (message: JsonObject) =>
  asArray(message.toolCalls).flatMap((call) => toolRun(asObject(call) ?? {}));

function thoughtsOf({ thoughts, reasoningText }: JsonObject): Part[] {
  const texts = [...asArray(thoughts).map((thought) => asObject(thought)?.description), reasoningText];
  return texts.flatMap((text) => (typeof text === 'string' && text !== '' ? [{ kind: 'thinking', text }] : []));
}

function partOf(block: unknown): Part | Part[] {
  const object = asObject(block);
  if (!object) return { kind: 'text', text: display(block) };
  if (object.type === 'tool' && object.state) return toolRun(object);
  if (object.type === 'step-start' || object.type === 'step-finish') return [];
  const activity = activityOf(object);
  if (activity) return activity;
  if (typeof object.text === 'string') return { kind: 'text', text: object.text };
  return { kind: 'attachment', name: firstString(object.type) ?? 'data', text: display(object) };
}

/** What a message is made of. Empty if it has none of the fields that messages are known to use. */
export function partsOf(message: JsonObject): Part[] {
  const content = asObject(message.content)?.parts ?? message.content ?? message.parts ?? message.text ?? [];
  const blocks: unknown[] = Array.isArray(content) ? content : [content];
  const calls = asArray(message.tool_calls ?? message.toolRequests).map((call) => callOf(asObject(call) ?? {}));
  return [...thoughtsOf(message), ...blocks.flatMap(partOf), ...calls, ...toolRunsOf(message)];
}
