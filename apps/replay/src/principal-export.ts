import { Injectable } from '@nestjs/common';
import { sessionOf } from '#auth';
import { commaSeparated, type Piece, RawJson, sessionView } from '#contracts';
import { limits, type OwnerKey, parseCursor } from '#domain';
import { SessionLists } from '#projections';
import { Platform, Storage } from '#runtime';
import { ALL_GENERATIONS } from './generation-span';
import { ListCursor } from './list-cursor';
import { readPage } from './pages';

/** The session that the last page ended in, and the cursor of its last event, or '' if it was exported to its end. */
const cursors = new ListCursor('export', ['string', 'string']);

// Pages are large because each is audited. With these, the largest event still fits in the same message.
const MOST_SESSIONS = 500;
const FULL_BYTES = 512 * 1024;
const MOST_EVENTS = 10_000;

/** A principal's sessions in the order of their refs: each one's view, and then its retained events. */
@Injectable()
export class PrincipalExport {
  constructor(
    private readonly platform: Platform,
    private readonly storage: Storage,
    private readonly lists: SessionLists,
  ) {}

  async page(owner: OwnerKey, after: string | undefined): Promise<RawJson> {
    const [afterRef = '', afterEvent = ''] = cursors.decode(after) ?? [];
    if (!after) await this.storage.progress.requireCaughtUp();
    const policy = await this.platform.policies.of(owner);
    const following = await this.lists.refsOf(owner, afterRef, MOST_SESSIONS);

    const records: Piece[] = [];
    let bytes = 0;
    for (const ref of afterEvent ? [afterRef, ...following] : following) {
      const from = ref === afterRef ? parseCursor(afterEvent) : null;
      const unfinished = await this.storage.histories.read(sessionOf(owner, ref), async (history) => {
        if (!history || (from && from.life !== history.session.profile.life)) return '';
        const reading = { purpose: 'look_back', generations: ALL_GENERATIONS, mostBytes: limits.pageBytes } as const;
        const { events, tail } = await readPage(history, policy, { limit: MOST_EVENTS }, from, reading);
        const view = from
          ? []
          : [Buffer.from(JSON.stringify(sessionView(history.session, policy, history.nowMs, true)))];
        for (const record of [...view, ...events]) {
          records.push(record);
          bytes += record.length;
        }
        return (tail.has_more && tail.next_cursor) || '';
      });
      const endOfBatch = following.length === MOST_SESSIONS && ref === following.at(-1);
      if (unfinished || bytes >= FULL_BYTES || endOfBatch) return answer(records, cursors.encode([ref, unfinished]));
    }
    return answer(records, null);
  }
}

function answer(records: Piece[], next_cursor: string | null): RawJson {
  return new RawJson([
    '{"records":[',
    commaSeparated(records),
    `],${JSON.stringify({ next_cursor, has_more: next_cursor !== null }).slice(1)}`,
  ]);
}
