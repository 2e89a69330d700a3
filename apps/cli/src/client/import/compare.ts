import { isDeepStrictEqual } from 'node:util';
import type { SessionlogClient } from '#client';
import { keyOf, readTranscript, toOneLine, type Transcript, type TranscriptLine } from '#transcripts';
import { retainedPages } from '../retained-pages';

export interface Comparison {
  /** The session's last seq. The lines after that many are new. */
  lastSeq: number;
  /** How many lines were found to be their events. The other old ones are redacted, or no longer retained. */
  matched: number;
  /** How many of those the agent has changed since. */
  changed: number;
  lastMatchedSeq: number;
  /** The first line that is not what its `seq` holds. Nothing after it was compared. */
  differing?: Pick<TranscriptLine, 'seq' | 'number'>;
  /** Undefined if there is no such session. */
  session?: { title: string | null; erased: boolean; redactions: number };
}

interface Stored {
  seq: number;
  text: string;
}

export async function compareWithSession(
  client: SessionlogClient,
  transcript: Transcript,
  progress: (seq: number) => void,
): Promise<Comparison> {
  let lastSeq = 0;
  let session: Comparison['session'];
  async function* stored() {
    for await (const { events, missing, reason, title, redactions } of retainedPages(client, transcript.ref, {
      generation: 'all',
    })) {
      if (reason === 'session_not_found') return;
      session = { title, erased: reason === 'erased', redactions };
      if (session.erased) return;
      lastSeq = Math.max(lastSeq, missing?.to_seq ?? 0, events.at(-1)?.seq ?? 0);
      yield* events.filter(({ redacted }) => !redacted).map(({ seq, raw }) => ({ seq, text: toOneLine(raw) }));
    }
  }
  const found = await compare(transcript, stored(), progress);
  return { ...found, lastSeq, session };
}

/** For a dry run, in which an earlier file with the same ref stands for what it would have stored. */
export async function compareWithFile(transcript: Transcript, earlier: Transcript): Promise<Comparison> {
  const found = await compare(transcript, readTranscript(earlier), () => {});
  return { ...found, lastSeq: earlier.lines, session: { title: null, erased: false, redactions: 0 } };
}

async function compare(transcript: Transcript, stored: AsyncIterable<Stored>, progress: (seq: number) => void) {
  const lines = readTranscript(transcript);
  const found = { matched: 0, changed: 0, lastMatchedSeq: 0 };
  try {
    for await (const event of stored) {
      let line = (await lines.next()).value;
      while (line && line.seq < event.seq) line = (await lines.next()).value;
      if (!line) break;
      const { seq, number, text } = line;
      if (keyOf(transcript, text) !== keyOf(transcript, event.text)) return { ...found, differing: { seq, number } };
      found.matched++;
      // OpenCode's database, storage and export each have their own order of members.
      if (text !== event.text && !isDeepStrictEqual(line.value, JSON.parse(event.text))) found.changed++;
      found.lastMatchedSeq = seq;
      progress(seq);
    }
  } finally {
    await lines.return();
  }
  return found;
}
