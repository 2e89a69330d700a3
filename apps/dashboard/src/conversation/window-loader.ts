import type { Frame, RawEvent, ReadQuery, SessionlogClient } from '#client';
import {
  BLOCK_EVENTS,
  blockStart,
  EMPTY_WINDOW,
  firstRetained,
  hasEarlier,
  hasLater,
  holds,
  PAGE_EVENTS,
  withEarlier,
  withLater,
  withRedacted,
  withVerdict,
  type EventWindow,
} from './event-window';

export interface LoaderState {
  window: EventWindow;
  /** Where the view should scroll to: a new object for each request. Without `seq`, to the end. Null while loading. */
  target: { seq?: number } | null;
  connection: 'connecting' | 'live' | 'reconnecting';
  error: Error | null;
}

/** Tells of what the timeline and the session's view depend on. `resumed` means that anything may have changed. */
export type SessionSignal = Extract<Frame, { kind: 'lease' | 'rolled' }> | { kind: 'resumed' };

/** A token stream would otherwise render once for each token. */
const FLUSH_MS = 50;
/** Events to load before one that is jumped to. */
const CONTEXT_EVENTS = 50;
const LOADING: LoaderState = { window: EMPTY_WINDOW, target: null, connection: 'connecting', error: null };

/** One session's events for the screen: a bounded window that pages both ways, and grows live while at the end. */
export class WindowLoader {
  private state = LOADING;
  private readonly listeners = new Set<() => void>();
  private opened = new AbortController();
  private following = new AbortController();
  private cursor: string | undefined;
  private arrived: RawEvent[] = [];
  private paging = false;
  /** How many of the session's redactions the window shows. */
  private redactions = 0;

  constructor(
    private readonly api: SessionlogClient,
    private readonly session: { principal: string; ref: string },
    private readonly onSignal: (signal: SessionSignal) => void,
  ) {}

  readonly getState = () => this.state;

  readonly subscribe = (notify: () => void) => {
    this.listeners.add(notify);
    return () => void this.listeners.delete(notify);
  };

  /** Loads afresh, around an event or else at the end. */
  open(seq?: number): void {
    this.close();
    const { signal } = (this.opened = new AbortController());
    this.set(LOADING);
    this.load(seq, signal).catch((error: Error) => this.fail(error, signal));
  }

  close(): void {
    this.opened.abort();
    this.pause();
    this.arrived = [];
    this.paging = false;
  }

  show(seq?: number): void {
    const { window, target } = this.state;
    const loaded = seq === undefined ? !hasLater(window) : holds(window, seq);
    if (target && loaded) this.set({ target: { seq } });
    else this.open(seq);
  }

  /** Browsers allow six connections to a host, so streams in hidden tabs would starve the one in view. */
  pause(): void {
    this.following.abort();
  }

  resume(): void {
    if (this.state.target && this.following.signal.aborted) this.follow(true);
  }

  loadEarlier(): void {
    const first = this.state.window.events[0];
    if (!first || !hasEarlier(this.state.window)) return;
    const from = first.seq - 1;
    const limit = from - blockStart(from) + 1 + BLOCK_EVENTS;
    this.page({ from_seq: from, order: 'desc', limit }, (window, events) => withEarlier(window, events.toReversed()));
  }

  loadLater(): void {
    const last = this.state.window.events.at(-1);
    if (!last || !hasLater(this.state.window)) return;
    this.page({ after: last.cursor }, (window, events) => withLater(window, events, 'newest'));
  }

  private async load(seq: number | undefined, signal: AbortSignal) {
    const tail = await this.read({ order: 'desc' }, signal);
    const newest = tail.events[0];
    const lastSeq = newest?.seq ?? 0;
    const start = blockStart(Math.max(1, lastSeq - BLOCK_EVENTS));
    let window = withVerdict(
      { ...EMPTY_WINDOW, lastSeq, events: tail.events.filter((event) => event.seq >= start).reverse() },
      tail,
    );
    if (seq !== undefined && seq < (window.events[0]?.seq ?? 0) && hasEarlier(window)) {
      const from = (wanted: number) => this.read({ from_seq: Math.max(firstRetained(tail), wanted) }, signal);
      let around = await from(blockStart(Math.max(1, seq - CONTEXT_EVENTS)));
      // Large events end a page early.
      if ((around.events.at(-1)?.seq ?? 0) < seq) around = await from(seq);
      window = withVerdict({ ...window, events: around.events }, around);
    }
    [this.cursor, this.redactions] = [newest?.cursor, tail.redactions];
    this.set({ window, target: { seq } });
    if (!document.hidden) this.follow(false);
  }

  private page(query: ReadQuery, add: (window: EventWindow, events: RawEvent[]) => EventWindow) {
    if (this.paging) return;
    this.paging = true;
    const { signal } = this.opened;
    this.read(query, signal).then(
      (page) => {
        this.paging = false;
        this.set({ window: withVerdict(add(this.state.window, page.events), page) });
      },
      (error: Error) => this.fail(error, signal),
    );
  }

  private async read(query: ReadQuery, signal: AbortSignal) {
    const { principal, ref } = this.session;
    const page = await this.api.read(ref, {
      principal,
      generation: 'all',
      limit: PAGE_EVENTS,
      ...query,
      raw: true,
      largeData: false,
      signal,
    });
    signal.throwIfAborted();
    return page;
  }

  private follow(resumed: boolean) {
    const { signal } = (this.following = new AbortController());
    this.takeFrames(resumed, signal).catch((error: Error) => this.fail(error, signal));
  }

  private async takeFrames(resumed: boolean, signal: AbortSignal) {
    const { principal, ref } = this.session;
    const onRetry = () => this.set({ connection: 'reconnecting' });
    for await (const frame of this.api.frames(ref, {
      principal,
      generation: 'all',
      after: this.cursor,
      raw: true,
      largeData: false,
      signal,
      onRetry,
    })) {
      if (frame.kind === 'event') {
        this.cursor = frame.event.cursor;
        if (this.arrived.push(frame.event) === 1) setTimeout(() => this.flush(), FLUSH_MS);
      } else if (frame.kind === 'redacted') {
        this.flush();
        this.redactions += frame.seqs.length;
        this.set({ window: withRedacted(this.state.window, frame.seqs) });
      } else if (frame.kind === 'caught_up') {
        // No frame tells of a redaction from while the stream was down.
        if (frame.page.redactions !== this.redactions) return this.open(this.state.target?.seq);
        this.flush();
        this.set({ window: withVerdict(this.state.window, frame.page), connection: 'live' });
        if (resumed) this.onSignal({ kind: 'resumed' });
        resumed = true;
      } else if (frame.kind !== 'draft') {
        this.onSignal(frame);
        if (frame.kind === 'rolled' && frame.reason === 'erased') return this.open();
      }
    }
  }

  private flush() {
    if (this.arrived.length > 0) this.set({ window: withLater(this.state.window, this.arrived.splice(0), 'oldest') });
  }

  private fail(error: Error, signal: AbortSignal) {
    if (signal.aborted) return;
    this.close();
    this.set({ ...LOADING, error });
  }

  private set(change: Partial<LoaderState>) {
    this.state = { ...this.state, ...change };
    for (const notify of this.listeners) notify();
  }
}
