import { fileOf, type Attached } from './files';
import { asArray, asObject, display, firstString, type JsonObject } from './json';

export type Part =
  | { kind: 'text'; text: string }
  | { kind: 'thinking'; text: string }
  | { kind: 'refusal'; text: string }
  | { kind: 'call'; callId?: string; name: string; text: string }
  | { kind: 'result'; callId?: string; name?: string; text: string; failed: boolean }
  /** A block of a kind that is not known here. */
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

const SPEECH = ['content', 'parts', 'text', 'refusal', 'reasoning_content', 'tool_calls'];

const hasAny = (value: unknown) => value != null && value !== '' && !(Array.isArray(value) && value.length === 0);

export const saysSomething = (message: JsonObject) => SPEECH.some((member) => hasAny(message[member]));

const fileIn = (block: unknown) => fileOf(asObject(block) ?? {});

const isBlock = (item: unknown) =>
  typeof item === 'string' || ['type', 'text', 'inlineData'].some((member) => member in Object(item));

/** The readable text of a string, a text block, or a list of either. */
export function textOf(content: unknown): string {
  if (Array.isArray(content) && content.every(isBlock))
    return content.flatMap((block) => (fileIn(block) ? [] : textOf(block))).join('\n');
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

const outcomeOf = (block: JsonObject) => block.content ?? block.output ?? block.result ?? block.response;

export function resultOf(block: JsonObject): Part {
  return {
    kind: 'result',
    callId: callIdOf(block),
    name: firstString(block.toolName, block.name),
    text: textOf(outcomeOf(block)),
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

function thoughtsOf({ thoughts, reasoningText, reasoning_content, reasoning, thinking }: JsonObject): Part[] {
  const own = [reasoningText, reasoning_content, reasoning, thinking].find(hasAny);
  const texts = [...asArray(thoughts).map((thought) => asObject(thought)?.description), own];
  return texts.flatMap((text) => (typeof text === 'string' && text !== '' ? [{ kind: 'thinking', text }] : []));
}

function partOf(block: unknown): Part | Part[] {
  const object = asObject(block);
  if (!object) return { kind: 'text', text: display(block) };
  if (object.type === 'tool' && object.state) return toolRun(object);
  if (object.type === 'step-start' || object.type === 'step-finish' || fileOf(object)) return [];
  if (object.type === 'refusal') return { kind: 'refusal', text: textOf(object.refusal ?? object.text) };
  const activity = activityOf(object);
  if (activity) return activity;
  if (typeof object.text === 'string') return { kind: 'text', text: object.text };
  return { kind: 'attachment', name: firstString(object.type) ?? 'data', text: display(object) };
}

function blocksOf({ content, parts, text }: JsonObject): unknown[] {
  const blocks = [asObject(content)?.parts, content, parts, text].find(hasAny) ?? content ?? [];
  return Array.isArray(blocks) ? blocks : [blocks];
}

/** What a message is made of, but for its files. Empty if it has none of the fields that messages are known to use. */
export function partsOf(message: JsonObject): Part[] {
  const refusal: Part[] = hasAny(message.refusal) ? [{ kind: 'refusal', text: textOf(message.refusal) }] : [];
  const calls = asArray(message.tool_calls ?? message.toolRequests).map((call) => callOf(asObject(call) ?? {}));
  return [...thoughtsOf(message), ...blocksOf(message).flatMap(partOf), ...refusal, ...calls, ...toolRunsOf(message)];
}

/** Those of a message or a tool's result, and those of the results among its blocks. */
export function filesOf(message: JsonObject): Attached[] {
  const blocks = blocksOf(message);
  const outcomes = [{ output: message.output }, ...blocks].flatMap((block) =>
    asArray(outcomeOf(asObject(block) ?? {})),
  );
  return [...blocks, ...outcomes].flatMap((block) => fileIn(block) ?? []);
}
