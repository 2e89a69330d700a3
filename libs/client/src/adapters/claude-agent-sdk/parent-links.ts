import { encodeRecord } from '../shared/encoding';
import type { MirroredEvent } from '../shared/mirror';
import type { RawNewEvent } from '../shared/writing';
import { parseEntry } from './new-entries';

/**
 * Stands before an entry whose parent is not the entry before it, as after a rewind or a compaction. Its `id` holds
 * both uuids, since a redaction keeps ids. Without it a redacted entry would bring back the turns that it had cut off.
 */
const LINK = 'claude.parent';
const MAX_ID_CHARS = 255;

type Link = [uuid: string, parent: string | null];

/** The fresh entries, with the links that they need. */
export function withLinks(stored: readonly MirroredEvent[], fresh: readonly RawNewEvent[]): RawNewEvent[] {
  let previous = stored.reduce<string | null>((last, { id }) => id ?? last, null);
  return fresh.flatMap((event) => {
    if (!event.id) return event;
    const { parentUuid: parent } = parseEntry(event);
    const isLinked = parent !== previous && (parent === null || typeof parent === 'string');
    previous = event.id;
    const id = JSON.stringify([event.id, parent]);
    if (!isLinked || id.length > MAX_ID_CHARS) return event;
    return [{ type: LINK, id, system: true, raw: encodeRecord({}) }, event];
  });
}

/** The parent of each entry that has a link. */
export function linkedParents(events: readonly MirroredEvent[]): Map<string, string | null> {
  return new Map(events.flatMap(({ type, id }) => (type === LINK && id ? [JSON.parse(id) as Link] : [])));
}
