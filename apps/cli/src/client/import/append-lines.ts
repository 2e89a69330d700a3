import { isSessionlogError, type AppendOptions, type NewEvent, type SessionlogClient } from '#client';
import { limits } from '#domain';
import { LineError, readTranscript, type Transcript } from '#transcripts';

const BATCH_BYTES = 2 * 1024 * 1024;

/** Appends the lines after `lastSeq`. `expected_seq` keeps line N at seq N, whoever else is writing. */
export async function appendNewLines(
  client: SessionlogClient,
  transcript: Transcript,
  { lastSeq, create }: { lastSeq: number; create: AppendOptions['create'] },
  onStored: (added: number, seq: number) => void,
): Promise<void> {
  let expectedSeq = lastSeq;
  for await (const { events, firstLine } of batches(transcript, lastSeq)) {
    try {
      await client.append(transcript.ref, events, { expected_seq: expectedSeq, create });
    } catch (error) {
      throw isSessionlogError(error, 'TOO_LARGE') ? new LineError(firstLine, error.message) : error;
    }
    expectedSeq += events.length;
    onStored(events.length, expectedSeq);
  }
}

async function* batches(transcript: Transcript, afterSeq: number) {
  let events: NewEvent[] = [];
  let bytes = 0;
  let firstLine = 0;
  for await (const { seq, number, text, fields } of readTranscript(transcript)) {
    if (seq <= afterSeq) continue;
    const size = Buffer.byteLength(text) + Buffer.byteLength(JSON.stringify(fields));
    if (events.length === limits.eventsPerRequest || (events.length > 0 && bytes + size > BATCH_BYTES)) {
      yield { events, firstLine };
      events = [];
      bytes = 0;
    }
    if (events.length === 0) firstLine = number;
    events.push({ ...fields, raw: text });
    bytes += size;
  }
  if (events.length > 0) yield { events, firstLine };
}
