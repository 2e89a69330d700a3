import { blobsOf, type NewEvent } from '#domain';

// The events of a commit, each as:  bytes u32 | label bytes u16 | {"type":…,"role":…,"data":<the caller's bytes>}

/** Where one event's JSON object lies in its commit's bytes. All its members but `data` end at `labelEnd`. */
export interface EventSpan {
  readonly start: number;
  readonly labelEnd: number;
  readonly end: number;
}

export type EventLabel = Omit<NewEvent, 'data'>;

const HEADER_BYTES = 6;
const DATA_MEMBER = ',"data":';
const CLOSING_BRACE = 0x7d;
const LETTER_T = 0x74;

export const NULL_DATA = Buffer.from('null');

/** Events that know their size before they are written, so that a commit takes one allocation. */
export function encodeEvents(events: readonly NewEvent[]): { size: number; write(bytes: Buffer, at: number): void } {
  const openings = openingsOf(events);
  let size = 0;
  for (const opening of openings) size += HEADER_BYTES + opening.length + 1;
  for (const { data } of events) size += data.length;

  const write = (bytes: Buffer, at: number) =>
    events.forEach(({ data }, index) => {
      const start = at + HEADER_BYTES;
      const opening = openings[index] as Buffer;
      const dataAt = start + opening.length;
      bytes.set(opening, start);
      bytes.set(data, dataAt);
      bytes[dataAt + data.length] = CLOSING_BRACE;
      const end = dataAt + data.length + 1;
      bytes.writeUInt16BE(dataAt - DATA_MEMBER.length - start, bytes.writeUInt32BE(end - start, at));
      at = end;
    });
  return { size, write };
}

export function readSpans(bytes: Buffer, at: number, count: number): EventSpan[] {
  const spans: EventSpan[] = [];
  while (spans.length < count) {
    const start = at + HEADER_BYTES;
    const end = start + bytes.readUInt32BE(at);
    spans.push({ start, labelEnd: start + bytes.readUInt16BE(at + 4), end });
    at = end;
  }
  return spans;
}

/** Not checked again: ingest has validated it, and a page reads thousands. */
export function readLabel(bytes: Buffer, { start, labelEnd }: EventSpan): EventLabel {
  return JSON.parse(`${bytes.toString('utf8', start, labelEnd)}}`) as EventLabel;
}

export function readData(bytes: Buffer, { labelEnd, end }: EventSpan): Buffer {
  return bytes.subarray(labelEnd + DATA_MEMBER.length, end - 1);
}

/** A label that names none begins with `type`, and need not be parsed. */
export function readBlobs(bytes: Buffer, span: EventSpan): readonly string[] {
  return bytes[span.start + '{"'.length] === LETTER_T ? [] : blobsOf(readLabel(bytes, span));
}

/** Each event's JSON up to its data. Neighbours often have the same label, and then share one. */
function openingsOf(events: readonly NewEvent[]): Buffer[] {
  let opening: Buffer | undefined;
  return events.map((event, index) => {
    const { type, role, id, system, time, blobs, data_blob, redacted } = event;
    if (!opening || !haveSameLabel(events[index - 1] as NewEvent, event)) {
      const label = JSON.stringify({ blobs, data_blob, type, role, id, system: system || undefined, time, redacted });
      opening = Buffer.from(label.slice(0, -1) + DATA_MEMBER);
    }
    return opening;
  });
}

function haveSameLabel(a: EventLabel, b: EventLabel): boolean {
  const sameNames = a.type === b.type && a.role === b.role && a.id === b.id && a.system === b.system;
  return (
    sameNames && a.time === b.time && a.blobs === b.blobs && a.data_blob === b.data_blob && a.redacted === b.redacted
  );
}
