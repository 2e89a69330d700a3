import { createHmac, timingSafeEqual } from 'node:crypto';
import { type Caller, type Keys, secretOf } from '#auth';
import { DAY_MS, type OwnerKey } from '#domain';
import { ListCursor } from './list-cursor';

/** How far an export has come. */
export interface ExportPlace {
  /** The session that the last page ended in. */
  readonly ref: string;
  /** The cursor of that session's last exported event, the place of its next blob, or '' if it was exported to its end. */
  readonly event: string;
}

/** The audit entry that all pages of one export share. */
export interface ExportEntry {
  readonly id: string;
  readonly atMs: number;
  readonly sessions: number;
  readonly events: number;
}

const places = new ListCursor('export', ['string', 'string']);
const withEntries = new ListCursor('export', ['string', 'string', 'string', 'number', 'number', 'number', 'string']);

/** An export's cursors carry its audit entry, signed, so that nobody can pass one export off as the rest of another. */
export class ExportCursors {
  constructor(
    private readonly keys: Keys,
    private readonly caller: Caller,
    private readonly owner: OwnerKey,
  ) {}

  encode(place: ExportPlace, entry: ExportEntry): string {
    const { id, atMs, sessions, events } = entry;
    return withEntries.encode([place.ref, place.event, id, atMs, sessions, events, this.sign(place, entry)]);
  }

  /** Without an entry that is this caller's and less than a day old, the export goes on under a new one. */
  decode(text: string | undefined): { place: ExportPlace | null; entry: ExportEntry | null } {
    const [ref, event] = places.decode(text) ?? [];
    if (ref === undefined || event === undefined) return { place: null, entry: null };
    const place = { ref, event };
    const values = withEntries.tryDecode(text ?? '');
    if (!values) return { place, entry: null };

    const [, , id, atMs, sessions, events, signature] = values;
    const entry = { id, atMs, sessions, events };
    const [given, expected] = [Buffer.from(signature), Buffer.from(this.sign(place, entry))];
    const genuine = given.length === expected.length && timingSafeEqual(given, expected);
    return { place, entry: genuine && Date.now() - atMs < DAY_MS ? entry : null };
  }

  private sign(place: ExportPlace, entry: ExportEntry): string {
    const { ownerHash, jti } = this.caller;
    const signed = [
      'export',
      ownerHash,
      jti,
      this.owner.ownerHash,
      place.ref,
      place.event,
      entry.id,
      entry.atMs,
      entry.sessions,
      entry.events,
    ];
    return createHmac('sha256', secretOf(this.keys.current().signing[0]))
      .update(JSON.stringify(signed))
      .digest('base64url');
  }
}
