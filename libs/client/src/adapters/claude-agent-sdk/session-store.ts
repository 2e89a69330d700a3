import { foldSessionSummary } from '@anthropic-ai/claude-agent-sdk';
import type { SessionKey, SessionStore, SessionStoreEntry, SessionSummaryEntry } from '@anthropic-ai/claude-agent-sdk';
import { decodeRecord, encodeRecord } from '../shared/encoding';
import { HistoryError } from '../shared/history-error';
import { listAll } from '../shared/listing';
import { retainedMirror, unchangedSince, wholeMirror, type Mirror } from '../shared/mirror';
import type { AdapterOptions } from '../shared/options';
import { Reading } from '../shared/reading';
import { Serial } from '../shared/serial';
import { appendAll, erase, retryOnConflict, type RawNewEvent } from '../shared/writing';
import { newEntries, parseEntry } from './new-entries';
import { Refs } from './refs';

const SUMMARY = 'claude.summary';
const PARALLEL_READS = 16;

type SummaryRecord = Pick<SessionSummaryEntry, 'data'>;

/** A `SessionStore` for the Claude Agent SDK. Each transcript, a subagent's too, is one session. */
export class SessionlogSessionStore implements SessionStore {
  private readonly refs: Refs;
  private readonly calls = new Serial();
  /** How many entries were stored when a batch was sent and not acknowledged. The SDK retries with the same array. */
  private readonly failed = new WeakMap<SessionStoreEntry[], { ref: string; triedAt: number }>();

  constructor(private readonly options: AdapterOptions) {
    this.refs = new Refs(options.prefix ?? 'claude/');
  }

  async append(key: SessionKey, entries: SessionStoreEntry[]): Promise<void> {
    if (entries.length === 0) return;
    const batch = entries.map(eventOf);
    await this.inOrder(key, async () => {
      const ref = await this.refs.of(key);
      const earlier = this.failed.get(entries);
      const triedAt = earlier?.ref === ref ? earlier.triedAt : undefined;
      await retryOnConflict(async () => {
        const mirror = await retainedMirror(this.options, ref);
        const stored = entriesOf(mirror);
        const fresh = newEntries(stored, batch, triedAt);
        if (fresh.length === 0) return;
        const events = key.subpath === undefined ? [...fresh, ...summaryAfter(mirror, key, fresh)] : fresh;
        const expectation = await unchangedSince(this.options, mirror);
        this.failed.set(entries, { ref, triedAt: triedAt ?? stored.length });
        await appendAll(this.options, ref, events, expectation);
      });
      this.failed.delete(entries);
    });
  }

  async load(key: SessionKey): Promise<SessionStoreEntry[] | null> {
    const stored = entriesOf(await wholeMirror(this.options, await this.refs.of(key)));
    return stored.length > 0 ? stored.map(parseEntry) : null;
  }

  async listSessions(projectKey: string): Promise<{ sessionId: string; mtime: number }[]> {
    const prefix = await this.refs.mainPrefix(projectKey);
    return (await listAll(this.options, prefix)).flatMap(({ ref, last_event_at: at }) =>
      at === null ? [] : [{ sessionId: ref.slice(prefix.length), mtime: Date.parse(at) }],
    );
  }

  /** Reads one small event of each session, where the SDK would otherwise load them all. */
  async listSessionSummaries(projectKey: string): Promise<SessionSummaryEntry[]> {
    const sessions = await this.listSessions(projectKey);
    const summaries: SessionSummaryEntry[] = [];
    const work = async () => {
      for (let session = sessions.pop(); session; session = sessions.pop()) {
        const data = await this.summaryOf(await this.refs.of({ projectKey, sessionId: session.sessionId }));
        if (data) summaries.push({ ...session, data });
      }
    };
    await Promise.all(Array.from({ length: PARALLEL_READS }, work));
    return summaries;
  }

  async listSubkeys(key: { projectKey: string; sessionId: string }): Promise<string[]> {
    const prefix = await this.refs.subPrefix(key);
    return (await listAll(this.options, prefix)).map(({ ref }) => ref.slice(prefix.length));
  }

  /** The main transcript goes last: after a failure the session is still listed, and can be deleted again. */
  delete(key: SessionKey): Promise<void> {
    return this.inOrder(key, async () => {
      const subpaths = key.subpath === undefined ? await this.listSubkeys(key) : [];
      for (const subpath of [...subpaths, key.subpath])
        await erase(this.options, await this.refs.of({ ...key, subpath }));
    });
  }

  private inOrder(key: SessionKey, task: () => Promise<void>): Promise<void> {
    return this.calls.run(JSON.stringify([key.projectKey, key.sessionId]), task);
  }

  private async summaryOf(ref: string): Promise<SummaryRecord['data'] | undefined> {
    try {
      const event = await new Reading(this.options, ref).latest({ type: SUMMARY });
      return event && decodeRecord<SummaryRecord>(ref, event).data;
    } catch (error) {
      // One damaged session must not hide the rest. The SDK loads a session that has no summary, and is told then.
      if (error instanceof HistoryError) return undefined;
      throw error;
    }
  }
}

function eventOf(entry: SessionStoreEntry): RawNewEvent {
  const id = typeof entry.uuid === 'string' && entry.uuid !== '' ? entry.uuid : undefined;
  const isMessage = entry.type === 'user' || entry.type === 'assistant';
  return { ...(isMessage ? { type: 'message', role: entry.type } : { type: 'entry' }), id, raw: JSON.stringify(entry) };
}

function entriesOf({ events }: Mirror): Mirror['events'] {
  return events.filter(({ type }) => type === 'message' || type === 'entry');
}

/** Stored in the same append as the entries, and only when they change it. */
function summaryAfter({ events, page }: Mirror, key: SessionKey, fresh: RawNewEvent[]): RawNewEvent[] {
  const place = events.map(({ type }) => type).lastIndexOf(SUMMARY);
  const last = events[place];
  const before = last && { sessionId: key.sessionId, mtime: 0, data: decodeRecord<SummaryRecord>(page.ref, last).data };
  // Entries follow the last summary if they left it as it was, or if their batch was cut short.
  const unfolded = [...entriesOf({ events: events.slice(place + 1), page }), ...fresh];
  const raw = encodeRecord({ data: foldSessionSummary(before, key, unfolded.map(parseEntry)).data });
  return raw === last?.raw ? [] : [{ type: SUMMARY, system: true, raw }];
}
