// The AI SDK can give a page a message only as chunks, and a page that resumes builds it from nothing.
import { getToolName, isToolUIPart } from 'ai';
import type { DynamicToolUIPart, ToolUIPart, UIMessage, UIMessageChunk } from 'ai';
import { canonicalJson } from '../shared/encoding';
import type { Assembly, Part } from './assemble';
import type { MessageState } from './chat-log';

type ToolPart = ToolUIPart | DynamicToolUIPart;

/** The last chunk of an answer that did not finish. */
export const ENDINGS = {
  stopped: { type: 'abort' },
  // A model's own error may hold secrets.
  failed: { type: 'error', errorText: 'The answer failed before it was complete.' },
  interrupted: { type: 'error', errorText: 'The answer was interrupted before it was complete.' },
  removed: { type: 'error', errorText: 'The answer was removed.' },
} as const satisfies Record<MessageState, UIMessageChunk>;

/** The chunks that build `message`, short of a `finish`. */
export function chunksOf({ id, metadata, parts }: UIMessage): UIMessageChunk[] {
  return [{ type: 'start', messageId: id, messageMetadata: metadata }, ...parts.flatMap(chunksOfPart)];
}

/** The chunks that bring a page from what it was `sent` to the stored `message`. `before` is as in `Assembly`. */
export async function restOf(message: UIMessage, sent: Assembly, before?: UIMessage): Promise<UIMessageChunk[]> {
  if (sent.chunks.length === 0) return chunksOf(message);
  const shown = await sent.message(message.id, before);
  const open = openTexts(sent);
  const rest = message.parts.flatMap((part, index): UIMessageChunk[] => {
    const had = shown.parts[index];
    if (!had) return chunksOfPart(part, index);
    if (isText(had) && isText(part)) {
      const id = had.state === 'streaming' ? open.shift() : undefined;
      return id === undefined ? [] : endOfText(part, id, had.text.length);
    }
    if (isToolUIPart(had) && isToolUIPart(part)) {
      if (had.state === part.state && canonicalJson(had.output) === canonicalJson(part.output)) return [];
      return had.state === 'input-streaming' ? chunksOfTool(part) : outcomeOf(part);
    }
    const isUpdated = 'data' in part && part.id !== undefined && canonicalJson(had) !== canonicalJson(part);
    return isUpdated ? [part] : [];
  });
  if (canonicalJson(shown.metadata) === canonicalJson(message.metadata)) return rest;
  return [...rest, { type: 'message-metadata', messageMetadata: message.metadata }];
}

function isText(part: Part) {
  return part.type === 'text' || part.type === 'reasoning';
}

/** The ids of the texts that have begun and not ended, in the order of their parts. */
function openTexts({ chunks }: Assembly): string[] {
  const open = new Map<string, string>();
  for (const chunk of chunks) {
    if (chunk.type === 'text-start' || chunk.type === 'reasoning-start') open.set(chunk.type + chunk.id, chunk.id);
    if (chunk.type === 'text-end') open.delete(`text-start${chunk.id}`);
    if (chunk.type === 'reasoning-end') open.delete(`reasoning-start${chunk.id}`);
  }
  return [...open.values()];
}

function chunksOfPart(part: Part, index: number): UIMessageChunk[] {
  if (part.type === 'step-start') return [{ type: 'start-step' }];
  if (isToolUIPart(part)) return chunksOfTool(part);
  // Files, sources and data have the same shape as parts and as chunks.
  if (!isText(part)) return [part];
  const id = 'id' in part && typeof part.id === 'string' ? part.id : `part-${index}`;
  return [{ type: `${part.type}-start`, id }, ...endOfText(part, id, 0)];
}

function endOfText(part: Extract<Part, { text: string }>, id: string, from: number): UIMessageChunk[] {
  const { type, text, state: _, ...details } = part;
  return [
    { type: `${type}-delta`, id, delta: text.slice(from) },
    { ...details, type: `${type}-end`, id },
  ];
}

function chunksOfTool(part: ToolPart): UIMessageChunk[] {
  const { toolCallId, input, title, providerExecuted, callProviderMetadata: providerMetadata } = part;
  const call = { toolCallId, toolName: getToolName(part), title, providerExecuted, providerMetadata };
  const named = { ...call, ...(part.type === 'dynamic-tool' && { dynamic: true }) };
  if (part.state === 'input-available' || part.state === 'approval-requested') {
    return [{ type: 'tool-input-available', ...named, input }, ...outcomeOf(part)];
  }
  // `tool-input-available` would have the page run a tool of its own for the second time.
  return [
    { type: 'tool-input-start', ...named },
    { type: 'tool-input-delta', toolCallId, inputTextDelta: JSON.stringify(input ?? {}) },
    ...outcomeOf(part),
  ];
}

function outcomeOf(part: ToolPart): UIMessageChunk[] {
  const { toolCallId } = part;
  switch (part.state) {
    case 'approval-requested':
      return [{ type: 'tool-approval-request', toolCallId, approvalId: part.approval.id }];
    case 'output-available':
      return [{ type: 'tool-output-available', toolCallId, output: part.output, preliminary: part.preliminary }];
    case 'output-error':
      return [{ type: 'tool-output-error', toolCallId, errorText: part.errorText }];
    case 'output-denied':
      return [{ type: 'tool-output-denied', toolCallId }];
    default:
      return [];
  }
}
