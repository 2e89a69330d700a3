import type { LeaseRecord, RawEvent } from '#client';
import { notYetStored, type LiveDraft } from './draft';
import { entryOf, type Entry } from './entry';
import { blockStart, hasEarlier, hasLater, type EventWindow } from './event-window';
import { parseExactly } from './json';
import type { Part } from './parts';
import { joined, type Piece } from './pieces';

type Events = [RawEvent, ...RawEvent[]];

export type Row = { key: string } & (
  | { kind: 'turn'; events: Events; entry: Extract<Entry, { kind: 'turn' }> }
  | { kind: 'compaction'; events: Events; summary: string }
  /** `repeated` if the whole answer follows as a message. */
  | { kind: 'stream'; events: Events; parts: Piece[]; answerId?: string; repeated: boolean }
  | { kind: 'others'; events: Events; labels: Set<string> }
  | { kind: 'raw'; events: Events }
  | { kind: 'draft'; parts: readonly Part[] }
  | { kind: 'generation'; generation: number }
  | { kind: 'lease-end'; lease: LeaseRecord }
  | { kind: 'gap' }
);

// Rows are rebuilt for each batch of live events, but each event is interpreted only once.
const entries = new WeakMap<RawEvent, Entry>();

function cachedEntry(event: RawEvent): Entry {
  const entry = entries.get(event) ?? entryOf({ ...event, data: parseExactly(event.raw) });
  entries.set(event, entry);
  return entry;
}

/** A tool's arguments are laid out anew in the message. */
const squeezed = (text: string) => text.replace(/\s+/g, '');

type Stream = Extract<Row, { kind: 'stream' }>;

function continues({ events: [first, second], ...stream }: Stream, event: RawEvent, answerId: string | undefined) {
  if (answerId !== undefined) return answerId === stream.answerId;
  // An `id` may be each event's own. It names the answer only where two pieces have shared it.
  return !(event.id && first.id && first.id === second?.id && first.id !== event.id);
}

/** Rows, built from events and the runs that wrote them, in the order of time. */
export class Transcript {
  readonly rows: Row[] = [];
  /** Tools' names by call id, for the formats whose results do not repeat them. */
  readonly callNames = new Map<string, string>();
  /** The answer that the next delta continues. Bookkeeping may have come after it. */
  private stream: Stream | undefined;
  private run = { epoch: 0, firstRow: 0 };

  add(row: Row): void {
    this.rows.push(row);
    this.stream = undefined;
  }

  beginRun({ epoch }: LeaseRecord): void {
    this.run = { epoch, firstRow: this.rows.length };
    this.stream = undefined;
  }

  endRun(lease: LeaseRecord): void {
    if (lease.reason === 'released') this.stream = undefined;
    else this.add({ key: `lease ${lease.epoch}`, kind: 'lease-end', lease });
  }

  addEvent(event: RawEvent): void {
    const entry = cachedEntry(event);
    const beginsBlock = event.seq === blockStart(event.seq);
    if (beginsBlock) this.stream = undefined;
    const fresh = { key: `event ${event.seq}`, events: [event] satisfies Events };
    switch (entry.kind) {
      case 'turn':
        for (const part of entry.parts)
          if (part.kind === 'call' && part.callId) this.callNames.set(part.callId, part.name);
        if (entry.role === 'assistant') this.markRepeatedStreams(entry.parts);
        return this.add({ ...fresh, kind: 'turn', entry });
      case 'compaction':
        return this.add({ ...fresh, kind: 'compaction', summary: entry.summary });
      case 'delta': {
        const { answerId, pieces } = entry;
        if (this.stream && continues(this.stream, event, answerId)) this.stream.events.push(event);
        else this.rows.push((this.stream = { ...fresh, kind: 'stream', parts: [], answerId, repeated: false }));
        this.stream.parts = joined(this.stream.parts, pieces);
        return;
      }
      case 'other': {
        const last = this.rows.at(-1);
        if (last?.kind === 'others' && !beginsBlock) {
          last.events.push(event);
          last.labels.add(entry.label);
        } else this.rows.push({ ...fresh, kind: 'others', labels: new Set([entry.label]) });
        if (entry.divides) this.stream = undefined;
      }
    }
  }

  addDraft({ epoch, parts: drafted, latest }: LiveDraft): void {
    const ofRun = this.run.epoch === epoch ? this.rows.slice(this.run.firstRow) : [];
    const stored = ofRun.flatMap((row) => (row.kind === 'turn' && row.entry.role !== 'user' ? row.entry.parts : []));
    const parts: readonly Part[] =
      drafted.length > 0 ? notYetStored(drafted, stored) : [{ kind: 'attachment', name: 'latest chunk', text: latest }];
    if (parts.length > 0) this.add({ key: `draft ${epoch}`, kind: 'draft', parts });
  }

  private markRepeatedStreams(parts: readonly Part[]): void {
    let answer: string | undefined;
    for (let index = this.rows.length - 1; index >= this.run.firstRow; index--) {
      const row = this.rows[index];
      if (row?.kind === 'others') continue;
      if (row?.kind !== 'stream') return;
      const whole = (answer ??= squeezed(parts.map(({ text }) => text).join('')));
      row.repeated = row.parts.every(({ text }) => whole.includes(squeezed(text)));
    }
  }
}

/** When each run began and ended, latest first. What ends a run is stored in that instant, and comes after the end. */
function turningPoints(leases: readonly LeaseRecord[]) {
  const points = leases.flatMap((lease) => {
    const begun = { lease, ends: false, atMs: Date.parse(lease.acquired_at) };
    return lease.ended_at ? [{ lease, ends: true, atMs: Date.parse(lease.ended_at) }, begun] : [begun];
  });
  return points.sort((a, b) => b.atMs - a.atMs || b.lease.epoch - a.lease.epoch);
}

/** The time from which runs concern the window. */
export function shownFromMs(window: EventWindow): number {
  const [first] = window.events;
  if (!hasEarlier(window) && !window.missing) return 0;
  return first ? Date.parse(first.at) : Infinity;
}

/** Lays a window out as rows. With `raw`, each event is a row of its own, and nothing is interpreted. */
export function transcriptOf(
  window: EventWindow,
  leases: readonly LeaseRecord[],
  { raw, draft }: { raw: boolean; draft: LiveDraft | null },
): Transcript {
  const transcript = new Transcript();
  const atStart = !hasEarlier(window);
  if (atStart && (window.missing || window.reason === 'start_unknown')) transcript.add({ key: 'gap', kind: 'gap' });

  const fromMs = shownFromMs(window);
  const points = turningPoints(leases).filter(({ ends, atMs }) => !ends || atMs >= fromMs);
  const passTo = (untilMs: number) => {
    for (let next = points.at(-1); next; points.pop(), next = points.at(-1)) {
      // A run's own last event can share the instant of its release.
      const isOwn = next.atMs === untilMs && next.ends && next.lease.reason === 'released';
      if (next.atMs > untilMs || isOwn) return;
      if (next.ends) transcript.endRun(next.lease);
      else transcript.beginRun(next.lease);
    }
  };

  let generation = atStart ? 1 : window.events[0]?.generation;
  for (const event of window.events) {
    if (points.length > 0) passTo(Date.parse(event.at));
    if (event.generation !== generation)
      transcript.add({ key: `generation ${event.generation}`, kind: 'generation', generation: event.generation });
    generation = event.generation;
    if (raw) transcript.add({ key: `raw ${event.seq}`, kind: 'raw', events: [event] });
    else transcript.addEvent(event);
  }
  if (hasLater(window)) return transcript;
  passTo(Infinity);
  if (draft && !raw) transcript.addDraft(draft);
  return transcript;
}

export const shows = (row: Row, seq: number) => 'events' in row && row.events.some((event) => event.seq === seq);

/** The row that shows an event, or else the nearest one. */
export function indexOfSeq(rows: readonly Row[], seq: number): number {
  const exact = rows.findIndex((row) => shows(row, seq));
  if (exact >= 0) return exact;
  const before = rows.findLastIndex((row) => 'events' in row && row.events[0].seq <= seq);
  return Math.max(0, before);
}
