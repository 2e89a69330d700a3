import { withBlobs, type Attached } from './files';
import { asObject, firstString, type JsonObject } from './json';
import { activityOf, filesOf, partsOf, resultOf, saysSomething, textOf, toolRunsOf, type Part } from './parts';
import { piecesOf, type Piece } from './pieces';

/** What one event means to a reader. */
export type Entry =
  | { kind: 'turn'; role: string; note?: string; parts: Part[]; files?: Attached[] }
  /** A piece of an answer that is being streamed. */
  | { kind: 'delta'; pieces: Piece[]; answerId?: string }
  | { kind: 'compaction'; summary: string }
  /** Metadata, heartbeats, and whatever else is not speech. It `divides` if an answer begins or ends with it. */
  | { kind: 'other'; label: string; divides?: true };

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
const EDGE_TYPE =
  /^((answer|run|turn|message|response|stream)[._-])?(start|created|end|stop|finish|done|completed)(ed)?$/i;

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
  if (parts.length === 0 && filesOf(message).length === 0)
    parts.push({ kind: 'attachment', name: 'data', text: textOf(event.data) });
  return { kind: 'turn', role, note: firstString(message.model), parts };
}

export function entryOf(event: EventContent): Entry {
  const speaker = event.role ?? event.type;
  if (event.redacted) return { kind: 'turn', role: speaker, note: 'redacted', parts: [] };
  const blobs = event.blobs ?? [];
  if (event.data_blob) {
    const data = { name: 'data.json', mediaType: 'application/json', source: { blob: event.data_blob } };
    return { kind: 'turn', role: speaker, note: 'large data', parts: [], files: withBlobs([data], blobs) };
  }
  const line = asObject(event.data) ?? { content: textOf(event.data) };
  const item = itemOf(line);
  const entry = entryOfItem(event, line, item);
  const files = withBlobs(entry.kind === 'turn' ? filesOf(item) : [], blobs);
  if (files.length === 0) return entry;
  if (entry.kind === 'turn') return { ...entry, files };
  return {
    kind: 'turn',
    role: speaker,
    parts: [{ kind: 'attachment', name: 'data', text: textOf(event.data) }],
    files,
  };
}

/** pi and Claude Code wrap the item in `message`, Codex in `payload`, and Copilot CLI in `data`. */
function itemOf(line: JsonObject): JsonObject {
  const wrapped = [line.message, line.payload, line.data].map(asObject).filter((item) => item !== undefined);
  return [line, ...wrapped].find(saysSomething) ?? wrapped.find((item) => Object.keys(item).length > 0) ?? line;
}

/** Understands plain `{ content }` messages and the lines of each format that `import` knows. */
function entryOfItem(event: EventContent, line: JsonObject, item: JsonObject): Entry {
  const pieces = DELTA_TYPE.test(event.type) || event.type === 'content_block_start' ? piecesOf(item, event.type) : [];
  if (pieces.length > 0)
    return { kind: 'delta', pieces, answerId: firstString(item.messageId, item.message_id, item.choices && item.id) };

  // Codex repeats chat text and tool activity as `event_msg`; showing both would say everything twice.
  const activity = event.type === 'event_msg' ? undefined : activityOf({ type: event.type, ...item });
  if (activity) return turn(activity.kind === 'result' ? 'tool' : 'assistant', [activity]);
  if (event.type === 'message') return messageEntry(event, item);
  if (event.type === 'message.update' && toolRunsOf(item).length > 0) return turn('assistant', toolRunsOf(item));
  if (event.type === 'tool.execution_complete') {
    const content = asObject(item.result)?.content ?? asObject(item.error)?.message;
    return turn('tool', [resultOf({ toolCallId: item.toolCallId, content, isError: item.success === false })]);
  }

  if (event.type === 'compaction' || event.type === 'compacted' || line.subtype === 'compact_boundary') {
    return { kind: 'compaction', summary: firstString(item.summary, item.message, item.content) ?? '' };
  }
  const label = firstString(line.subtype, asObject(line.payload)?.type) ?? event.type;
  const divides = [label, firstString(item.type) ?? ''].some((type) => EDGE_TYPE.test(type));
  return { kind: 'other', label, ...(divides && { divides }) };
}
