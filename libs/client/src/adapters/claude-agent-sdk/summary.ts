import { foldSessionSummary } from '@anthropic-ai/claude-agent-sdk';
import type { SessionKey, SessionSummaryEntry } from '@anthropic-ai/claude-agent-sdk';
import { decodeRecord, encodeRecord } from '../shared/encoding';
import { HistoryError } from '../shared/history-error';
import type { Mirror, MirroredEvent } from '../shared/mirror';
import type { Reading } from '../shared/reading';
import type { RawNewEvent } from '../shared/writing';
import { parseEntry } from './new-entries';
import { transcriptOf } from './transcript';

const SUMMARY = 'claude.summary';

type Summary = SessionSummaryEntry['data'];

interface SummaryRecord {
  data: Summary;
  /** The session's `redactions` when this was made. Default: 0. */
  redactions?: number;
}

/** The SDK loads the transcript of a session that has no summary. */
export async function readSummary(reading: Reading): Promise<Summary | undefined> {
  try {
    const event = await reading.latest({ type: SUMMARY });
    return currentSummary(reading.ref, event, reading.redactions);
  } catch (error) {
    // One damaged session must not hide the rest. The SDK is told when it loads that one.
    if (error instanceof HistoryError) return undefined;
    throw error;
  }
}

/** Stored in the same append as the entries, and only when they change it. */
export function summaryAfter({ events, page }: Mirror, key: SessionKey, fresh: RawNewEvent[]): RawNewEvent[] {
  const place = events.map(({ type }) => type).lastIndexOf(SUMMARY);
  const last = events[place];
  const current = currentSummary(page.ref, last, page.redactions);
  const before = current && { sessionId: key.sessionId, mtime: 0, data: current };
  // Entries follow the last summary if they left it as it was, or if their batch was cut short.
  const unfolded = [...transcriptOf(current ? events.slice(place + 1) : events), ...fresh.map(parseEntry)];
  const { data } = foldSessionSummary(before, key, unfolded);
  const raw = encodeRecord({ data, redactions: page.redactions || undefined } satisfies SummaryRecord);
  return raw === last?.raw ? [] : [{ type: SUMMARY, system: true, raw }];
}

/** A summary quotes prompts and titles, so one from before a redaction is neither served nor built on. */
function currentSummary(ref: string, event: MirroredEvent | undefined, redactions: number): Summary | undefined {
  if (!event || event.redacted) return undefined;
  const record = decodeRecord<SummaryRecord>(ref, event);
  return (record.redactions ?? 0) === redactions ? record.data : undefined;
}
