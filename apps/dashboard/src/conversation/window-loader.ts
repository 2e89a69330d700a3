import {
  isSessionlogError,
  type Frame,
  type PageInfo,
  type RawEvent,
  type ReadQuery,
  type SessionlogClient,
} from '#client';
import { withChunks, type LiveDraft } from './draft';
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
import { firstWindow } from './first-window';

/** An event to scroll to, which goes in the middle unless it is to be on top. Without `seq`, the end. */
export interface Place {
  seq?: number;
  onTop?: boolean;
}

export interface LoaderState {
  window: EventWindow;
  draft: LiveDraft | null;
  /** Where the view should scroll to: a new object for each request. Null while loading. */
  target: Place | null;
  connection: 'connecting' | 'live' | 'reconnecting';
  error: Error | null;
}

/** Tells of what the timeline and the session's view depend on. `resumed` means that anything may have changed. */
export type SessionSignal =
  (Extract<Frame, { kind: 'lease' }> & { opening: boolean }) | { kind: 'rolled' | 'changed' | 'resumed' };

/** A token stream would otherwise render once for each token. */
const FLUSH_MS = 50;
/** The members of the view that decide which events can be read. */
const VERDICT_MEMBERS = ['hold', 'availability'];
const LOADING: LoaderState = { window: EMPTY_WINDOW, draft: null, target: null, connection: 'connecting', error: null };

/** One session's events for the screen: a bounded window that pages both ways, and grows live while at the end. */
export class WindowLoader {
  private state = LOADING;
  private readonly listeners = new Set<() => void>();
  private opened = new AbortController();
  private following = new AbortController();
  private cursor: string | undefined;
  private arrived: RawEvent[] = [];
  private draft: LiveDraft | null = null;
  private flushing: ReturnType<typeof setTimeout> | undefined;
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
  open(place: Place = {}): void {
    this.close();
    const { signal } = (this.opened = new AbortController());
    // What is known to be gone stays known, so that Home works while a page is on its way.
    this.set({ ...LOADING, window: { ...this.state.window, events: [] } });
    this.load(place, signal).catch((error: Error) => this.fail(error, signal));
  }

  close(): void {
    this.opened.abort();
    this.pause();
    this.arrived = [];
    this.draft = null;
    this.paging = false;
  }

  show(place: Place): void {
    const { seq } = place;
    const { window, target } = this.state;
    const loaded = seq === undefined ? !hasLater(window) : holds(window, seq);
    if (target && loaded) this.set({ target: place });
    else this.open(place);
  }

  /** Browsers allow six connections to a host, so streams in hidden tabs would starve the one in view. */
  pause(): void {
    this.following.abort();
  }

  resume(): void {
    if (this.state.target && this.following.signal.aborted) this.follow(true);
  }

  showRedacted(seqs: readonly number[]): void {
    this.flush();
    this.set({ window: withRedacted(this.state.window, seqs) });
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

  private async load(place: Place, signal: AbortSignal) {
    const { window, tail } = await firstWindow((query) => this.read(query, signal), place.seq);
    [this.cursor, this.redactions] = [tail.events[0]?.cursor, tail.redactions];
    this.set({ window, target: place });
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
    const frames = this.api.frames(ref, {
      principal,
      generation: 'all',
      after: this.cursor,
      raw: true,
      largeData: false,
      draft: true,
      changes: true,
      signal,
      onRetry: () => this.set({ connection: 'reconnecting' }),
    });
    try {
      for await (const frame of frames) {
        if (frame.kind === 'caught_up') {
          // Even the first time: the view was read before the stream began.
          this.onSignal({ kind: resumed ? 'resumed' : 'changed' });
          resumed = true;
        }
        await this.take(frame, signal);
        if (signal.aborted) return;
      }
    } catch (error) {
      if (!isSessionlogError(error, 'DATA_LOSS')) throw error;
      // The session was forgotten, or lost events while the stream was down.
      this.onSignal({ kind: 'resumed' });
      if (!resumed) throw error;
      this.open();
    }
  }

  private async take(frame: Frame<RawEvent>, signal: AbortSignal) {
    switch (frame.kind) {
      case 'event':
        this.cursor = frame.event.cursor;
        this.arrived.push(frame.event);
        return this.flushSoon();
      case 'draft':
        this.draft = withChunks(this.draft, frame);
        return this.flushSoon();
      case 'lease':
        if (frame.lease?.epoch !== this.draft?.epoch) this.draft = null;
        this.flush();
        return this.onSignal({ ...frame, opening: this.state.connection !== 'live' });
      case 'rolled':
        this.onSignal(frame);
        return frame.reason === 'erased' ? this.open() : undefined;
      case 'redacted':
        this.redactions += frame.seqs.length;
        return this.showRedacted(frame.seqs);
      case 'changed':
        this.onSignal(frame);
        if (!frame.members.some((member) => VERDICT_MEMBERS.includes(member))) return;
        return this.takeVerdict(await this.read({ order: 'desc', limit: 1 }, signal));
      case 'caught_up':
        // No frame tells of a redaction from while the stream was down.
        if (frame.page.redactions !== this.redactions) return this.open({ ...this.state.target });
        this.set({ connection: 'live' });
        return this.takeVerdict(frame.page);
    }
  }

  private takeVerdict(page: PageInfo) {
    this.flush();
    const window = withVerdict(this.state.window, page);
    // A hold has brought hidden events back, and there is none in the window to page from.
    if (window.events.length === 0 && firstRetained(window) <= window.lastSeq) this.open();
    else this.set({ window });
  }

  private flushSoon() {
    this.flushing ??= setTimeout(() => this.flush(), FLUSH_MS);
  }

  private flush() {
    clearTimeout(this.flushing);
    this.flushing = undefined;
    const { window } = this.state;
    const later = this.arrived.splice(0);
    this.set({ draft: this.draft, window: later.length > 0 ? withLater(window, later, 'oldest') : window });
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
