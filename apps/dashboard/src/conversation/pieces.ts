import { asArray, asObject, firstString, type JsonObject } from './json';
import type { Part } from './parts';

/** A few characters of an answer that is being streamed, or several such joined. */
export type Piece = Extract<Part, { kind: 'text' | 'thinking' | 'refusal' | 'call' }>;

const OUTCOME = /result|tool.output|error/i;
const REASONING = /reasoning|thinking/i;
const ARGUMENTS = /tool|function.call|input.json|arguments/i;

const said = (kind: 'text' | 'thinking' | 'refusal', text: unknown): Piece[] =>
  typeof text === 'string' && text !== '' ? [{ kind, text }] : [];

const slotOf = ({ index }: JsonObject) => (typeof index === 'number' ? `index ${index}` : undefined);

/** A chat completion's `delta`. Only the first piece of a call has its id, and all have its index. */
function completionPieces(delta: JsonObject): Piece[] {
  const calls = asArray(delta.tool_calls).map((each): Piece => {
    const call = asObject(each) ?? {};
    const { name, arguments: text } = asObject(call.function) ?? {};
    return { kind: 'call', callId: slotOf(call), name: firstString(name) ?? '', text: firstString(text) ?? '' };
  });
  return [
    ...said('thinking', firstString(delta.reasoning_content, delta.reasoning, delta.thinking)),
    ...said('text', delta.content),
    ...said('refusal', delta.refusal),
    ...calls,
  ];
}

/** What a delta event or a draft's chunk adds: plain text, or as Anthropic, OpenAI, the AI SDK and AG-UI stream it. */
export function piecesOf(data: unknown, eventType = ''): Piece[] {
  const chunk = asObject(data) ?? { text: data };
  const delta = asObject(asObject(asArray(chunk.choices)[0])?.delta) ?? asObject(chunk.delta) ?? {};
  const block = asObject(chunk.content_block) ?? {};
  const type = [eventType, chunk.type, delta.type, block.type].map((name) => firstString(name)).join(' ');
  const text = firstString(chunk.text, chunk.delta, chunk.textDelta, delta.text);

  if (OUTCOME.test(type)) return [];
  if (REASONING.test(type)) return said('thinking', firstString(text, delta.thinking, chunk.thinking, chunk.content));
  if (type.includes('refusal')) return said('refusal', text);
  if (!ARGUMENTS.test(type)) return text === undefined ? completionPieces({ ...chunk, ...delta }) : said('text', text);

  const name = firstString(chunk.toolName, chunk.toolCallName, chunk.name, block.name);
  const input = firstString(text, delta.partial_json, chunk.inputTextDelta, chunk.arguments, chunk.content);
  // A call that comes whole is not a piece of one.
  if (input === undefined && (name === undefined || 'input' in chunk || 'args' in chunk)) return [];
  const callId = firstString(chunk.toolCallId, chunk.item_id, chunk.call_id, chunk.id, slotOf(chunk));
  return [{ kind: 'call', callId, name: name ?? '', text: input ?? '' }];
}

/** Each piece goes on from the last of its kind. Calls may be streamed side by side, so theirs go by id. */
export function joined(earlier: readonly Piece[], pieces: readonly Piece[]): Piece[] {
  const parts = [...earlier];
  for (const piece of pieces) {
    const callId = piece.kind === 'call' ? piece.callId : undefined;
    const index = callId ? parts.findLastIndex((part) => 'callId' in part && part.callId === callId) : parts.length - 1;
    const part = parts[index];
    if (part?.kind === piece.kind && !beginsCall(piece, part)) parts[index] = { ...part, text: part.text + piece.text };
    else parts.push(piece);
  }
  return parts;
}

/** An index is used again in a run's next step. */
const beginsCall = (piece: Piece, last: Piece) =>
  piece.kind === 'call' && piece.name !== '' && last.kind === 'call' && (piece.text === '' || piece.name !== last.name);
