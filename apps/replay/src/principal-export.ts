import { Injectable } from '@nestjs/common';
import { Keys, sessionOf } from '#auth';
import { sessionView } from '#contracts';
import { type Cursor, limits, type OwnerKey, parseCursor, type Policy, type SessionKey } from '#domain';
import { Policies } from '#governance';
import { Histories, ProjectionLag, SessionLists } from '#projections';
import type { AuditedCall } from '#runtime';
import { type Piece, RecordPage } from '#wire';
import { BlobExport, firstBlobPlace, isBlobPlace } from './blob-export';
import { ExportCursors, type ExportPlace } from './export-cursors';
import { ALL_GENERATIONS } from './generation-span';
import { readPage } from './pages';

// With these, the largest event still fits in the same message.
const MOST_SESSIONS = 500;
const FULL_BYTES = 512 * 1024;
const MOST_EVENTS = 10_000;

/** A principal's sessions in the order of their refs: each one's view, its retained events, and their blobs. */
@Injectable()
export class PrincipalExport {
  constructor(
    private readonly histories: Histories,
    private readonly lists: SessionLists,
    private readonly lag: ProjectionLag,
    private readonly policies: Policies,
    private readonly keys: Keys,
    private readonly blobs: BlobExport,
  ) {}

  async page({ grant: { caller, owner }, request, audit }: AuditedCall<'admin.principal.export'>): Promise<RecordPage> {
    const cursors = new ExportCursors(this.keys, caller, owner);
    const { place, entry } = cursors.decode(request.after);
    const counts = { sessions: entry?.sessions ?? 0, events: entry?.events ?? 0 };
    await audit
      .note({ ...counts, complete: false })
      .begin(entry ? { id: entry.id, atMs: entry.atMs, itemsDone: entry.sessions + entry.events } : {});

    const { records, sessions, events, next } = await this.read(owner, place, request.hold_reasons ?? false);
    counts.sessions += sessions;
    counts.events += events;
    audit.note({ ...counts, complete: next === null });
    return new RecordPage(records, next && cursors.encode(next, { id: audit.id, atMs: audit.atMs, ...counts }));
  }

  private async read(owner: OwnerKey, after: ExportPlace | null, holdReasons: boolean) {
    if (!after) await this.lag.requireCaughtUp(owner);
    const policy = await this.policies.of(owner);
    const following = await this.lists.refsOf(owner, after?.ref ?? '', MOST_SESSIONS);

    const records: Piece[] = [];
    const counts = { sessions: 0, events: 0 };
    let bytes = 0;
    const add = (record: Piece) => {
      records.push(record);
      bytes += record.length;
    };

    for (const ref of after?.event ? [after.ref, ...following] : following) {
      const key = sessionOf(owner, ref);
      let place = ref === after?.ref ? after.event : '';
      if (!isBlobPlace(place)) {
        const page = await this.readEvents(key, policy, parseCursor(place), holdReasons);
        [...page.views, ...page.events].forEach(add);
        counts.sessions += page.views.length;
        counts.events += page.events.length;
        place = page.place;
      }
      while (isBlobPlace(place) && bytes < FULL_BYTES) {
        const next = await this.blobs.next(key, policy.retention, place);
        if (next.record) add(Buffer.from(JSON.stringify(next.record)));
        place = next.place;
      }
      const endOfBatch = following.length === MOST_SESSIONS && ref === following.at(-1);
      if (place || bytes >= FULL_BYTES || endOfBatch) return { records, ...counts, next: { ref, event: place } };
    }
    return { records, ...counts, next: null };
  }

  private readEvents(key: SessionKey, policy: Policy, from: Cursor | null, holdReasons: boolean) {
    return this.histories.read(key, async (history) => {
      if (!history || (from && from.incarnation !== history.session.attributes.incarnation))
        return { views: [], events: [], place: '' };
      const reading = { purpose: 'look_back', generations: ALL_GENERATIONS, mostBytes: limits.pageBytes } as const;
      const { head, events, tail } = await readPage(history, policy, { limit: MOST_EVENTS }, from, reading);
      const hidden = (head.missing?.to_seq ?? 0) - history.session.attributes.removed.throughSeq;
      const view = {
        ...sessionView(history.session, policy, history.nowMs, holdReasons),
        ...(hidden > 0 && { hidden_events: hidden }),
      };
      const views = from ? [] : [Buffer.from(JSON.stringify(view))];
      const place = (tail.has_more && tail.next_cursor) || (await firstBlobPlace(history, policy.retention));
      return { views, events, place };
    });
  }
}
