import type { SessionStoreEntry } from '@anthropic-ai/claude-agent-sdk';
import { isRecord } from '../../json-text';
import { PLACEHOLDER } from '../shared/redaction';

type Entry = SessionStoreEntry;

/** An entry that keeps the chain whole, and that the model is not sent. */
export const NOTE = { type: 'system', subtype: 'informational', level: 'info', content: PLACEHOLDER } as const;

/**
 * Gives the placeholders the blocks that the other entries need, and returns `entries`. The Messages API refuses a
 * `tool_use` that the next message does not answer before all else, and a `tool_result` without its `tool_use`.
 */
export function pairToolBlocks(entries: Entry[], placeholders: ReadonlySet<Entry>): Entry[] {
  restoreCalls(entries, placeholders);
  joinAnswers(entries, placeholders);
  restoreResults(entries, placeholders);
  return entries;
}

function restoreCalls(entries: readonly Entry[], placeholders: ReadonlySet<Entry>): void {
  const calls = new Set(entries.flatMap(callsOf));
  const callers = new Map<unknown, Entry>();
  let latest: Entry | undefined;
  for (const entry of entries) {
    if (entry.type === 'assistant' && placeholders.has(entry)) callers.set(entry.uuid, (latest = entry));
    const caller = callers.get(entry.sourceToolAssistantUUID) ?? callers.get(entry.parentUuid) ?? latest;
    if (!caller) continue;
    for (const id of resultsOf(entry).filter((answered) => !calls.has(answered))) {
      calls.add(id);
      messageOf(caller).content = [...blocksOf(caller), { type: 'tool_use', id, name: 'redacted', input: {} }];
    }
  }
}

/** Each block of an answer is an entry. The SDK finds the blocks, and the results of parallel calls, by `message.id`. */
function joinAnswers(entries: readonly Entry[], placeholders: ReadonlySet<Entry>): void {
  const runs: Entry[][] = [[]];
  for (const entry of entries) {
    if (entry.type === 'user') runs.push([]);
    if (entry.type === 'assistant') runs.at(-1)?.push(entry);
  }
  for (const run of runs) {
    const sibling = run.find((entry) => !placeholders.has(entry)) ?? run[0];
    for (const entry of run) if (sibling && placeholders.has(entry)) messageOf(entry).id = messageOf(sibling).id;
  }
}

function restoreResults(entries: readonly Entry[], placeholders: ReadonlySet<Entry>): void {
  const answered = new Set(entries.flatMap(resultsOf));
  /** The entries since the answer began, and its calls that have had no result so far. */
  const step = { messageId: undefined as unknown, uuids: new Set<unknown>(), open: new Set<unknown>() };
  for (const entry of entries) {
    if (entry.type === 'assistant' && messageOf(entry).id !== step.messageId) {
      Object.assign(step, { messageId: messageOf(entry).id, uuids: new Set(), open: new Set() });
    }
    // An entry with a parent outside the step is on another branch.
    if (entry.type !== 'assistant' && !step.uuids.has(entry.parentUuid)) continue;
    step.uuids.add(entry.uuid);
    if (entry.type === 'user' && placeholders.has(entry) && step.open.size > 0) {
      const lost = [...step.open].filter((id) => !answered.has(id));
      messageOf(entry).content = lost.map((id) => ({ type: 'tool_result', tool_use_id: id, content: PLACEHOLDER }));
      // Its call is redacted too, and text may not stand before the results that are still to come.
      if (lost.length === 0) makeNote(entry);
    }
    for (const id of callsOf(entry)) step.open.add(id);
    for (const id of resultsOf(entry)) step.open.delete(id);
  }
}

function makeNote(entry: Entry): void {
  delete entry.message;
  Object.assign(entry, NOTE);
}

function messageOf({ message }: Entry): Record<string, unknown> {
  return isRecord(message) ? message : {};
}

function blocksOf(entry: Entry): Record<string, unknown>[] {
  const { content } = messageOf(entry);
  return Array.isArray(content) ? content.filter(isRecord) : [];
}

function callsOf(entry: Entry): unknown[] {
  return blocksOf(entry).flatMap(({ type, id }) => (type === 'tool_use' ? [id] : []));
}

function resultsOf(entry: Entry): unknown[] {
  return blocksOf(entry).flatMap(({ type, tool_use_id: id }) => (type === 'tool_result' ? [id] : []));
}
