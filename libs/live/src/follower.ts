import { setTimeout as sleep } from 'node:timers/promises';
import type { Caller } from '#auth';
import { Bus } from '#broker';
import { problemFor } from '#contracts';
import {
  asOf,
  cursorAt,
  findShareLink,
  isRedacted,
  nextDueAtMs,
  Outage,
  Refused,
  type Session,
  type SessionAddress,
} from '#domain';
import { type Chain, DraftStore, extend, follows, repeats } from '#log';
import { Authenticator } from '#runtime';
import type { FollowAnswer } from '#wire';
import { Announcements } from './announcements';
import { DraftLane } from './draft-lane';
import { namedFrame, pageFrames } from './frames';
import { Outlet } from './outlet';
import { Backlog, LiveChunks, LiveCommit } from './republished';
import { StreamPages, type StreamRequest } from './stream-pages';
import { TokenCheck } from './token-check';
import { ViewChanges } from './view-changes';

const RETRY_MS = 500;
const GIVE_UP_MS = 30_000;

/** The reader has had the events of `chain`, and is to hear of `session` once it has had the chunks that come before. */
interface Pause {
  readonly chain: Chain;
  readonly session: Session | null;
}

export interface Sources {
  readonly bus: Bus;
  readonly authenticator: Authenticator;
  readonly drafts: DraftStore;
}

/**
 * One reader's stream. It is catching up, a page at a time from replay; or paused, while it fetches chunks that it has
 * missed; or live, when it forwards each commit that continues the chain. Whatever else happens, a gap, a slow reader or
 * a reconnect, it goes back to catching up.
 */
export class Follower {
  readonly token: TokenCheck;
  private readonly pages: StreamPages;
  private readonly caller: Caller;
  /** Null unless it is live. */
  private chain: Chain | null = null;
  private pause: Pause | null = null;
  private backlog = new Backlog();
  private hasCaughtUp = false;
  /** Null until the reader has first caught up, and for a share, whose reader hears of nothing after that. */
  private told: Announcements | null = null;
  private lane: DraftLane | null = null;
  private changes: ViewChanges | null = null;
  private wanted: Pick<FollowAnswer, 'filter' | 'onlyGeneration'> = { filter: null, onlyGeneration: null };
  /** Why the stream was ended before it had started. */
  private refusal: { error: unknown } | null = null;

  constructor(
    private readonly sources: Sources,
    private readonly outlet: Outlet,
    request: StreamRequest,
    private readonly address: SessionAddress,
  ) {
    this.caller = request.caller;
    this.pages = new StreamPages(sources.bus, request);
    // If the token cannot be checked, nothing more is sent until replay has accepted it again.
    this.token = new TokenCheck(sources.authenticator, request, (error) =>
      error instanceof Refused ? this.end(error) : this.catchUp(),
    );
  }

  /** The last position of the log that a live reader has dealt with. */
  get livePosition(): number | undefined {
    return this.chain?.position;
  }

  /** The same in the open draft. */
  get draftPlace() {
    return this.chain?.session && this.lane?.placeIn(this.chain.session);
  }

  async start(): Promise<void> {
    const live = await this.outlet.withRoom(async () => {
      const first = await this.readPage();
      if (this.refusal) throw this.refusal.error;
      this.outlet.start();
      this.deliver(first);
      return this.resume();
    });
    if (!live) void this.readOn();
  }

  /** `item` is null for a commit that cannot be decoded. */
  take(item: LiveCommit | LiveChunks | null, nowMs: number): void {
    const { chain } = this;
    if (item instanceof LiveChunks && this.hasCaughtUp && !this.lane) return;
    if (!chain) this.backlog.add(item);
    else if (!item || nowMs >= this.caller.expiresAtMs) this.catchUp();
    else if (item instanceof LiveCommit) this.takeCommit(item, chain);
    else if (this.outlet.congested) this.fetchChunks();
    else if (chain.session && this.lane) {
      this.outlet.write(this.lane.take(item, chain.session));
      if (this.lane.owesOpen(chain.session)) this.pauseAt(chain, chain.session);
    }
  }

  tick(nowMs: number): void {
    if (!this.outlet.started) return;
    this.outlet.tick(nowMs);
    const { chain } = this;
    if (chain?.session && (nextDueAtMs(chain.session) ?? Infinity) <= nowMs)
      this.tellOrWait(chain, asOf(chain.session, nowMs));
    this.token.tick(nowMs);
  }

  catchUp(): void {
    const wasLive = this.chain !== null;
    const { session } = this.chain ?? this.pause?.chain ?? {};
    this.chain = this.pause = this.backlog.items = null;
    if (session && this.told) {
      const { lastSeq: seq, nonce } = session.counters;
      this.pages.moveTo(cursorAt(this.address.sessionHash, session.attributes.incarnation, { seq, nonce }));
    }
    if (wasLive) void this.readOn();
  }

  /** For a live reader that lacks some of the open draft. */
  fetchChunks(): void {
    const { chain, lane } = this;
    if (!chain?.session || !lane) return;
    lane.behind = true;
    this.pauseAt(chain, chain.session);
  }

  end(error: unknown): void {
    if (this.outlet.started) this.outlet.end(namedFrame(this.outlet.format, 'problem', problemFor(error, true)));
    else this.refusal ??= { error };
  }

  private takeCommit(live: LiveCommit, chain: Chain): void {
    const { position, commit } = live;
    if (position <= chain.position) return;
    if (repeats(chain, commit)) return void (this.chain = extend(chain, position, commit));
    const next = chain.session && follows(chain, commit) && extend(chain, position, commit);
    if (!next || !next.session || this.outlet.congested) return this.catchUp();
    // Pages tell of redactions, so that a reader who was not live at the time hears of them in the same way.
    if (commit.facts.some(isRedacted)) return this.catchUp();
    if (!this.tellOrWait(chain, next.session)) return this.backlog.add(live);

    this.chain = next;
    const { attributes, counters } = next.session;
    const { filter, onlyGeneration } = this.wanted;
    if (!this.told || (onlyGeneration ?? counters.generation) !== counters.generation) return;
    this.outlet.write(live.frames(this.outlet.format, attributes.incarnation, filter));
  }

  /** False if the reader is no longer live. */
  private tellOrWait(chain: Chain, session: Session): boolean {
    if (!mayKnowOf(this.caller, session)) this.catchUp();
    else if (!this.tell(session)) this.pauseAt(chain, session);
    return this.chain !== null;
  }

  /** Announces what has changed, unless chunks must come first. False while any are owed. */
  private tell(session: Session): boolean {
    this.lane?.passErased(session);
    if (this.lane?.owesEnded(session)) return false;
    for (const frame of this.told?.since(session) ?? []) this.outlet.write(frame);
    const changed = this.changes?.since(session);
    if (changed) this.outlet.write(changed);
    return !this.lane?.owesOpen(session);
  }

  private pauseAt(chain: Chain, session: Session): void {
    [this.chain, this.pause, this.backlog] = [null, { chain, session }, new Backlog()];
    void this.readOn();
  }

  private async readOn(): Promise<void> {
    for (let giveUpAtMs = Infinity; !this.outlet.closed;) {
      if (!(await this.outlet.drained())) {
        return this.end(new Outage('The reader is too slow. Reconnect from the last cursor.'));
      }
      try {
        if (await this.outlet.withRoom(async () => this.outlet.closed || this.step())) return;
        giveUpAtMs = Infinity;
      } catch (error) {
        giveUpAtMs = Math.min(giveUpAtMs, Date.now() + GIVE_UP_MS);
        if (!problemFor(error, true).retryable || Date.now() >= giveUpAtMs) return this.end(error);
        await sleep(RETRY_MS * (0.5 + Math.random()), undefined, { ref: false });
      }
    }
  }

  /** One page, of chunks or of events. True if the reader has gone live after it. */
  private async step(): Promise<boolean> {
    if (this.pause?.session && this.lane) this.outlet.write(await this.lane.fetch(this.pause.session));
    else this.deliver(await this.readPage());
    return this.resume();
  }

  private readPage() {
    this.backlog = new Backlog();
    return this.pages.next(this.told?.generation);
  }

  private deliver({ header, payload }: { header: FollowAnswer; payload: Buffer }): void {
    const { page, chain, announced, filter, onlyGeneration } = header;
    const { format } = this.outlet;
    this.outlet.write(pageFrames(format, header, payload));
    this.wanted = { filter, onlyGeneration };
    if (this.told && announced !== undefined) this.told.generation = announced;
    if (page.has_more) return;

    const session = chain.session && asOf(chain.session, Date.now());
    this.pause = { chain, session };
    if (this.lane) this.lane.behind = true;
    if (this.hasCaughtUp) return;
    this.hasCaughtUp = true;
    if (!this.caller.readGrant?.share) {
      this.told = new Announcements(format, session);
      this.outlet.write(Announcements.firstLeaseFrame(format, session));
      if (header.drafts) this.lane = new DraftLane(this.sources.drafts, this.address, format, session);
      if (header.changes) this.changes = new ViewChanges(format, session);
    }
    this.outlet.write(namedFrame(format, 'caught_up', page));
  }

  /** Goes live if nothing is owed any more. Whatever ends that again starts its own reading. */
  private resume(): boolean {
    if (this.pause?.session && !mayKnowOf(this.caller, this.pause.session)) this.catchUp();
    const { pause, backlog } = this;
    if (!pause || (pause.session && !this.tell(pause.session))) return false;
    [this.chain, this.pause, this.backlog] = [pause.chain, null, new Backlog()];
    if (!backlog.items) this.catchUp();
    for (const item of backlog.items ?? []) this.take(item, Date.now());
    return true;
  }
}

/** If not, replay will end the stream. */
function mayKnowOf({ readGrant }: Caller, session: Session): boolean {
  if (readGrant?.share) return findShareLink(session, readGrant.share) !== undefined;
  return (readGrant?.generation ?? session.counters.generation) === session.counters.generation;
}
