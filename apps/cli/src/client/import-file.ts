import { isSessionlogError, type NewEvent, type SessionlogClient } from '#client';
import { limits } from '#domain';
import { describeLine, LineError, readTranscript, toOneLine, type Transcript } from '#transcripts';
import { retainedPages } from './retained-pages';

interface Comparison {
  /** The session's last seq. The lines after that many are new. */
  lastSeq: number;
  /** How many lines were found to equal their events. The other old ones are redacted, or no longer retained. */
  matched: number;
}

type Progress = (seq: number) => void;

const BATCH_BYTES = 2 * 1024 * 1024;

/** Throws a `LineError` at the first line that is not what its `seq` holds. */
export async function compareWithSession(
  client: SessionlogClient,
  transcript: Transcript,
  progress: Progress,
): Promise<Comparison> {
  const { ref } = transcript;
  let lastSeq = 0;
  async function* stored() {
    for await (const { events, missing, reason } of retainedPages(client, ref, { generation: 'all' })) {
      if (reason === 'erased') {
        throw new Error(
          `session "${ref}" was erased. Give another --ref, or free this one by erasing with forget=true`,
        );
      }
      lastSeq = Math.max(lastSeq, missing?.to_seq ?? 0, events.at(-1)?.seq ?? 0);
      yield* events.filter(({ redacted }) => !redacted).map(({ seq, raw }) => ({ seq, text: toOneLine(raw) }));
    }
  }
  const matched = await compare(transcript, stored(), progress);
  return { lastSeq, matched };
}

/** For a dry run, in which an earlier file with the same ref stands for what it would have stored. */
export async function compareWithFile(transcript: Transcript, earlier: Transcript): Promise<Comparison> {
  return { lastSeq: earlier.lines, matched: await compare(transcript, readTranscript(earlier), () => {}) };
}

async function compare(
  transcript: Transcript,
  stored: AsyncIterable<{ seq: number; text: string }>,
  progress: Progress,
): Promise<number> {
  const lines = readTranscript(transcript);
  let matched = 0;
  try {
    for await (const { seq, text } of stored) {
      let line = (await lines.next()).value;
      while (line && line.seq < seq) line = (await lines.next()).value;
      if (!line) break;
      if (line.text !== text) {
        const message = `the line differs from event ${seq} of session "${transcript.ref}". To import it apart, give --ref`;
        throw new LineError(line.number, message);
      }
      matched++;
      progress(seq);
    }
  } finally {
    await lines.return();
  }
  return matched;
}

/** Appends the lines after `lastSeq`. `expected_seq` keeps line N at seq N, whoever else is writing. */
export async function appendNewLines(
  client: SessionlogClient,
  transcript: Transcript,
  lastSeq: number,
  onStored: (added: number, seq: number) => void,
): Promise<void> {
  let expectedSeq = lastSeq;
  for await (const { events, firstLine } of batches(transcript, lastSeq)) {
    try {
      await client.append(transcript.ref, events, { expected_seq: expectedSeq, create: { reset: { mode: 'none' } } });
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
  for await (const { seq, number, text, value } of readTranscript(transcript)) {
    if (seq <= afterSeq) continue;
    const tags = describeLine(transcript.format, value);
    const size = Buffer.byteLength(text) + Buffer.byteLength(JSON.stringify(tags));
    if (events.length === limits.eventsPerRequest || (events.length > 0 && bytes + size > BATCH_BYTES)) {
      yield { events, firstLine };
      events = [];
      bytes = 0;
    }
    if (events.length === 0) firstLine = number;
    events.push({ ...tags, raw: text });
    bytes += size;
  }
  if (events.length > 0) yield { events, firstLine };
}
