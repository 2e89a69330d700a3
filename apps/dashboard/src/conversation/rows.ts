import type { LeaseRecord, RawEvent } from '#client';
import { entryOf, type Entry } from './entry';
import { blockStart, hasEarlier, hasLater, type EventWindow } from './event-window';

type Run = [RawEvent, ...RawEvent[]];

export type Row = { key: string } & (
  | { kind: 'turn'; events: Run; entry: Extract<Entry, { kind: 'turn' }> }
  | { kind: 'compaction'; events: Run; summary: string }
  /** `repeated` if the whole answer follows as a message. */
  | { kind: 'stream'; events: Run; text: string; repeated: boolean }
  | { kind: 'others'; events: Run; labels: Set<string> }
  | { kind: 'raw'; events: Run }
  | { kind: 'generation'; generation: number }
  | { kind: 'lease-end'; lease: LeaseRecord }
  | { kind: 'gap' }
);

export interface Transcript {
  rows: Row[];
  /** Tools' names by call id, for the formats whose results do not repeat them. */
  callNames: Map<string, string>;
}

// Rows are rebuilt for each batch of live events, but each event is interpreted only once.
const entries = new WeakMap<RawEvent, Entry>();

function cachedEntry(event: RawEvent): Entry {
  const entry = entries.get(event) ?? entryOf(event);
  entries.set(event, entry);
  return entry;
}

function markRepeatedStreams(rows: Row[], answer: string) {
  for (let index = rows.length - 1; ; index--) {
    const row = rows[index];
    if (row?.kind === 'stream') row.repeated = answer.includes(row.text.trim());
    else if (row?.kind !== 'others') return;
  }
}

function addEvent({ rows, callNames }: Transcript, event: RawEvent) {
  const entry = cachedEntry(event);
  const open = event.seq === blockStart(event.seq) ? undefined : rows.at(-1);
  const fresh = { key: `event ${event.seq}`, events: [event] satisfies Run };
  switch (entry.kind) {
    case 'turn':
      for (const part of entry.parts) if (part.kind === 'call' && part.callId) callNames.set(part.callId, part.name);
      if (entry.role === 'assistant') markRepeatedStreams(rows, entry.parts.map((part) => part.text).join(''));
      rows.push({ ...fresh, kind: 'turn', entry });
      break;
    case 'compaction':
      rows.push({ ...fresh, kind: 'compaction', summary: entry.summary });
      break;
    case 'delta':
      if (open?.kind === 'stream') {
        open.events.push(event);
        open.text += entry.text;
      } else rows.push({ ...fresh, kind: 'stream', text: entry.text, repeated: false });
      break;
    case 'other':
      if (open?.kind === 'others') {
        open.events.push(event);
        open.labels.add(entry.label);
      } else rows.push({ ...fresh, kind: 'others', labels: new Set([entry.label]) });
  }
}

/** Runs that did not end by their own choice, oldest first. */
function interruptions(leases: readonly LeaseRecord[]) {
  return leases
    .flatMap((lease) =>
      lease.ended_at && lease.reason !== 'released' ? [{ lease, atMs: Date.parse(lease.ended_at) }] : [],
    )
    .sort((a, b) => a.atMs - b.atMs);
}

/** Lays a window out as rows. With `raw`, each event is a row of its own, and nothing is interpreted. */
export function transcriptOf(window: EventWindow, leases: readonly LeaseRecord[], raw: boolean): Transcript {
  const transcript: Transcript = { rows: [], callNames: new Map() };
  const { rows } = transcript;
  const [first] = window.events;
  const atStart = !hasEarlier(window);
  if (atStart && (window.missing || window.reason === 'start_unknown')) rows.push({ key: 'gap', kind: 'gap' });

  const shownFromMs = atStart && !window.missing ? 0 : Date.parse(first?.at ?? '');
  const ended = interruptions(leases).filter(({ atMs }) => atMs >= shownFromMs);
  const addEndsUpTo = (untilMs: number) => {
    for (let next = ended[0]; next && next.atMs <= untilMs; next = ended[0]) {
      rows.push({ key: `lease ${next.lease.epoch}`, kind: 'lease-end', lease: next.lease });
      ended.shift();
    }
  };

  let generation = atStart ? 1 : first?.generation;
  for (const event of window.events) {
    if (ended.length > 0) addEndsUpTo(Date.parse(event.at));
    if (event.generation !== generation)
      rows.push({ key: `generation ${event.generation}`, kind: 'generation', generation: event.generation });
    generation = event.generation;
    if (raw) rows.push({ key: `raw ${event.seq}`, kind: 'raw', events: [event] });
    else addEvent(transcript, event);
  }
  if (!hasLater(window)) addEndsUpTo(Infinity);
  return transcript;
}

/** The row that shows an event, or else the nearest one. */
export function indexOfSeq(rows: readonly Row[], seq: number): number {
  const index = rows.findLastIndex((row) => 'events' in row && row.events[0].seq <= seq);
  return Math.max(0, index);
}
