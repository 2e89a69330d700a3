import type { SessionKey, SessionStore, SessionStoreEntry, SessionSummaryEntry } from '@anthropic-ai/claude-agent-sdk';
import { isSessionlogError } from '../../errors';
import { listAll } from '../shared/listing';
import { retainedMirror, unchangedSince, wholeMirror } from '../shared/mirror';
import { settingsOf, type AdapterOptions } from '../shared/options';
import { Reading } from '../shared/reading';
import { erase } from '../shared/removal';
import { Serial } from '../shared/serial';
import { appendWhole, retryOnConflict, type Expectation, type RawNewEvent } from '../shared/writing';
import { newEntries } from './new-entries';
import { withLinks } from './parent-links';
import { Refs } from './refs';
import { readSummary, summaryAfter } from './summary';
import { entriesOf, transcriptOf } from './transcript';

const PARALLEL_READS = 16;

/** A `SessionStore` for the Claude Agent SDK. Each transcript is one session, and a subagent's is a child of the main one. */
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
      const ref = this.refs.of(key);
      const earlier = this.failed.get(entries);
      const triedAt = earlier?.ref === ref ? earlier.triedAt : undefined;
      await retryOnConflict(async () => {
        const mirror = await retainedMirror(this.options, ref);
        const stored = entriesOf(mirror.events);
        const fresh = newEntries(stored, batch, triedAt);
        if (fresh.length === 0) return;
        const summary = key.subpath === undefined ? summaryAfter(mirror, key, fresh) : [];
        const events = [...withLinks(stored, fresh), ...summary];
        const expectation = await unchangedSince(this.options, mirror);
        this.failed.set(entries, { ref, triedAt: triedAt ?? stored.length });
        await this.store(key, events, expectation);
      });
      this.failed.delete(entries);
    });
  }

  async load(key: SessionKey): Promise<SessionStoreEntry[] | null> {
    const entries = transcriptOf((await wholeMirror(this.options, this.refs.of(key))).events);
    return entries.length > 0 ? entries : null;
  }

  async listSessions(projectKey: string): Promise<{ sessionId: string; mtime: number }[]> {
    const prefix = this.refs.mainPrefix(projectKey);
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
        const ref = this.refs.of({ projectKey, sessionId: session.sessionId });
        const data = await readSummary(new Reading(this.options, ref));
        if (data) summaries.push({ ...session, data });
      }
    };
    await Promise.all(Array.from({ length: PARALLEL_READS }, work));
    return summaries;
  }

  async listSubkeys(key: { projectKey: string; sessionId: string }): Promise<string[]> {
    const prefix = this.refs.subPrefix(key);
    return (await listAll(this.options, prefix)).map(({ ref }) => ref.slice(prefix.length));
  }

  /** The main transcript goes last: after a failure the session is still listed, and can be deleted again. */
  delete(key: SessionKey): Promise<void> {
    return this.inOrder(key, async () => {
      const isMain = key.subpath === undefined;
      // Subagents that version 0.1 stored are not children, so a cascade would miss them.
      for (const subpath of isMain ? await this.listSubkeys(key) : []) {
        await erase(this.options, this.refs.of({ ...key, subpath }));
      }
      await erase(this.options, this.refs.of(key), { cascade: isMain });
    });
  }

  private async store(key: SessionKey, events: RawNewEvent[], expectation: Expectation): Promise<void> {
    const ref = this.refs.of(key);
    if (key.subpath === undefined) return appendWhole(this.options, ref, events, expectation);

    const { client, principal, create } = this.options;
    const parent = this.refs.of({ ...key, subpath: undefined });
    const storeChild = () => appendWhole({ ...this.options, create: { ...create, parent } }, ref, events, expectation);
    try {
      await storeChild();
    } catch (error) {
      if (!isSessionlogError(error, 'NOT_FOUND')) throw error;
      // A subagent can be written first. A main session without events is neither listed nor loaded.
      await client.putSession(parent, { ...settingsOf(this.options), principal });
      await storeChild();
    }
  }

  private inOrder(key: SessionKey, task: () => Promise<void>): Promise<void> {
    return this.calls.run(JSON.stringify([key.projectKey, key.sessionId]), task);
  }
}

function eventOf(entry: SessionStoreEntry): RawNewEvent {
  const id = typeof entry.uuid === 'string' && entry.uuid !== '' ? entry.uuid : undefined;
  const isMessage = entry.type === 'user' || entry.type === 'assistant';
  return { ...(isMessage ? { type: 'message', role: entry.type } : { type: 'entry' }), id, raw: JSON.stringify(entry) };
}
