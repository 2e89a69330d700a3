import { Injectable } from '@nestjs/common';
import { Keys, sessionOf } from '#auth';
import { sessionView } from '#contracts';
import { limits, type OwnerKey, parseCursor } from '#domain';
import { Policies } from '#governance';
import { Histories, ProjectionLag, SessionLists } from '#projections';
import type { AuditedCall } from '#runtime';
import { type Piece, RecordPage } from '#wire';
import { ExportCursors, type ExportPlace } from './export-cursors';
import { ALL_GENERATIONS } from './generation-span';
import { readPage } from './pages';

// With these, the largest event still fits in the same message.
const MOST_SESSIONS = 500;
const FULL_BYTES = 512 * 1024;
const MOST_EVENTS = 10_000;

/** A principal's sessions in the order of their refs: each one's view, and then its retained events. */
@Injectable()
export class PrincipalExport {
  constructor(
    private readonly histories: Histories,
    private readonly lists: SessionLists,
    private readonly lag: ProjectionLag,
    private readonly policies: Policies,
    private readonly keys: Keys,
  ) {}

  async page({ grant: { caller, owner }, request, audit }: AuditedCall<'admin.principal.export'>): Promise<RecordPage> {
    const cursors = new ExportCursors(this.keys, caller, owner);
    const { place, entry } = cursors.decode(request.after);
    const counts = { sessions: entry?.sessions ?? 0, events: entry?.events ?? 0 };
    await audit
      .note({ ...counts, complete: false })
      .begin(entry ? { id: entry.id, atMs: entry.atMs, itemsDone: entry.sessions + entry.events } : {});

    const { records, sessions, next } = await this.read(owner, place);
    counts.sessions += sessions;
    counts.events += records.length - sessions;
    audit.note({ ...counts, complete: next === null });
    return new RecordPage(records, next && cursors.encode(next, { id: audit.id, atMs: audit.atMs, ...counts }));
  }

  private async read(owner: OwnerKey, after: ExportPlace | null) {
    if (!after) await this.lag.requireCaughtUp(owner);
    const policy = await this.policies.of(owner);
    const following = await this.lists.refsOf(owner, after?.ref ?? '', MOST_SESSIONS);

    const records: Piece[] = [];
    let [bytes, sessions] = [0, 0];
    for (const ref of after?.event ? [after.ref, ...following] : following) {
      const from = ref === after?.ref ? parseCursor(after.event) : null;
      const unfinished = await this.histories.read(sessionOf(owner, ref), async (history) => {
        if (!history || (from && from.incarnation !== history.session.attributes.incarnation)) return '';
        const reading = { purpose: 'look_back', generations: ALL_GENERATIONS, mostBytes: limits.pageBytes } as const;
        const { events, tail } = await readPage(history, policy, { limit: MOST_EVENTS }, from, reading);
        const view = from
          ? []
          : [Buffer.from(JSON.stringify(sessionView(history.session, policy, history.nowMs, true)))];
        sessions += view.length;
        for (const record of [...view, ...events]) {
          records.push(record);
          bytes += record.length;
        }
        return (tail.has_more && tail.next_cursor) || '';
      });
      const endOfBatch = following.length === MOST_SESSIONS && ref === following.at(-1);
      if (unfinished || bytes >= FULL_BYTES || endOfBatch)
        return { records, sessions, next: { ref, event: unfinished } };
    }
    return { records, sessions, next: null };
  }
}
