import { asObject, firstString, type JsonObject } from './json';
import { activityOf, partsOf, resultOf, textOf, toolRunsOf, type Part } from './parts';

/** What one event means to a reader. */
export type Entry =
  | { kind: 'turn'; role: string; note?: string; parts: Part[] }
  /** A piece of an answer that is being streamed. */
  | { kind: 'delta'; text: string }
  | { kind: 'compaction'; summary: string }
  /** Metadata, heartbeats, and whatever else is not speech. */
  | { kind: 'other'; label: string };

interface EventContent {
  type: string;
  role?: string | null;
  data: unknown;
  blobs?: readonly string[] | null;
  data_blob?: string;
  redacted?: boolean;
}

const TOOL_ROLES = new Set(['tool', 'toolResult', 'function']);
const DELTA_TYPE = /(^|[._-])(delta|chunk|token)$/;

const turn = (role: string, parts: Part[]): Entry => ({ kind: 'turn', role, parts });

function shellRun(message: JsonObject): Entry {
  const failed = message.cancelled === true || (typeof message.exitCode === 'number' && message.exitCode !== 0);
  return turn('shell', [
    { kind: 'call', name: 'bash', text: textOf(message.command) },
    { kind: 'result', name: 'bash', text: textOf(message.output), failed },
  ]);
}

function messageEntry(event: EventContent, message: JsonObject): Entry {
  const role = firstString(event.role, message.role) ?? 'message';
  if (role === 'bashExecution') return shellRun(message);
  const parts = partsOf(message);
  if (TOOL_ROLES.has(role))
    return turn('tool', parts.some((part) => part.kind === 'result') ? parts : [resultOf(message)]);
  const failure = firstString(message.errorMessage);
  if (failure) parts.push({ kind: 'result', name: 'error', text: failure, failed: true });
  if (parts.length === 0) parts.push({ kind: 'attachment', name: 'data', text: textOf(message) });
  return { kind: 'turn', role, note: firstString(message.model), parts };
}

export function entryOf(event: EventContent): Entry {
  const speaker = event.role ?? event.type;
  if (event.redacted) return { kind: 'turn', role: speaker, note: 'redacted', parts: [] };
  const attachment = (name: string, text: string): Part => ({ kind: 'attachment', name, text });
  const blobs = (event.blobs ?? []).map((id) => attachment('blob', id));
  if (event.data_blob) return turn(speaker, [attachment('large data, in the blob', event.data_blob), ...blobs]);
  const entry = entryOfData(event);
  return entry.kind === 'turn' ? { ...entry, parts: [...entry.parts, ...blobs] } : entry;
}

/** Understands plain `{ content }` messages and the lines of each format that `import` knows. */
function entryOfData(event: EventContent): Entry {
  const line = asObject(event.data) ?? { content: textOf(event.data) };
  // pi and Claude Code wrap the item in `message`, Codex in `payload`, and Copilot CLI in `data`.
  const data = 'content' in line || 'parts' in line || 'text' in line ? undefined : asObject(line.data);
  const item = asObject(line.message) ?? asObject(line.payload) ?? data ?? line;

  // Codex repeats chat text and tool activity as `event_msg`; showing both would say everything twice.
  const activity = event.type === 'event_msg' ? undefined : activityOf({ type: event.type, ...item });
  if (activity) return turn(activity.kind === 'result' ? 'tool' : 'assistant', [activity]);
  if (event.type === 'message') return messageEntry(event, item);
  if (event.type === 'message.update' && toolRunsOf(item).length > 0) return turn('assistant', toolRunsOf(item));
  if (event.type === 'tool.execution_complete') {
    const content = asObject(item.result)?.content ?? asObject(item.error)?.message;
    return turn('tool', [resultOf({ toolCallId: item.toolCallId, content, isError: item.success === false })]);
  }

  const delta = firstString(item.text, item.delta, asObject(item.delta)?.text, item.content);
  if (DELTA_TYPE.test(event.type) && delta !== undefined) return { kind: 'delta', text: delta };
  if (event.type === 'compaction' || event.type === 'compacted' || line.subtype === 'compact_boundary') {
    return { kind: 'compaction', summary: firstString(item.summary, item.message, item.content) ?? '' };
  }
  return { kind: 'other', label: firstString(line.subtype, asObject(line.payload)?.type) ?? event.type };
}
