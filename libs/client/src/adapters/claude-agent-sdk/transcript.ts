import type { SessionStoreEntry } from '@anthropic-ai/claude-agent-sdk';
import type { MirroredEvent } from '../shared/mirror';
import { PLACEHOLDER } from '../shared/redaction';
import { parseEntry } from './new-entries';
import { linkedParents } from './parent-links';
import { NOTE, pairToolBlocks } from './tool-blocks';

/** What a placeholder takes over from the entry beside it. */
const CONTEXT = ['sessionId', 'timestamp', 'cwd', 'version', 'userType', 'isSidechain', 'agentId'];

export function entriesOf(events: readonly MirroredEvent[]): MirroredEvent[] {
  return events.filter(({ type }) => type === 'message' || type === 'entry');
}

/**
 * The entries as the SDK gets them. It follows `parentUuid` back from the last one, and would stop at a gap, so a
 * redacted entry with a uuid leaves a placeholder in the chain. One without, such as a title, is left out.
 */
export function transcriptOf(events: readonly MirroredEvent[]): SessionStoreEntry[] {
  const stored = entriesOf(events).filter(({ redacted, id }) => !redacted || id);
  const read = stored.map((event) => (event.redacted ? undefined : parseEntry(event)));
  if (read.every((entry) => entry !== undefined)) return read;

  const parents = linkedParents(events);
  // Version 0.1 wrote no links, but the summary of a compaction names the boundary, which has no parent.
  for (const entry of read) {
    if (entry?.isCompactSummary === true && typeof entry.parentUuid === 'string') parents.set(entry.parentUuid, null);
  }
  const placeholders = new Set<SessionStoreEntry>();
  let neighbour = read.find((entry) => entry?.uuid);
  let previous: string | null = null;
  const entries = stored.map(({ id, role }, place) => {
    let entry = read[place];
    if (!entry) {
      const uuid = id ?? '';
      const context = Object.entries(neighbour ?? {}).filter(([field]) => CONTEXT.includes(field));
      const parentUuid = parents.has(uuid) ? parents.get(uuid) : previous;
      entry = { parentUuid, ...Object.fromEntries(context), ...placeholderFor(role, uuid), uuid };
      placeholders.add(entry);
    }
    if (id) [previous, neighbour] = [id, entry];
    return entry;
  });
  return pairToolBlocks(entries, placeholders);
}

function placeholderFor(role: MirroredEvent['role'], uuid: string): SessionStoreEntry {
  if (role === 'user') return { type: role, message: { role, content: PLACEHOLDER } };
  if (role !== 'assistant') return NOTE;
  const message = {
    id: uuid,
    type: 'message',
    role,
    // The SDK's own name for a message that no model wrote.
    model: '<synthetic>',
    content: [{ type: 'text', text: PLACEHOLDER }],
    stop_reason: null,
    stop_sequence: null,
    usage: { input_tokens: 0, output_tokens: 0 },
  };
  return { type: role, message };
}
