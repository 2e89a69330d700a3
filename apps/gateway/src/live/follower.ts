import { setTimeout as sleep } from 'node:timers/promises';
import type { Caller } from '#auth';
import { asOf, cursorAt, nextDueAtMs, Outage, Refused, type Session } from '#domain';
import { type Chain, extend, follows, repeats } from '#log';
import { type FollowAnswer, type FollowRequest, internal, pack, unpack } from '#wire';
import type { HttpCall } from '../http/http-call';
import { asProblem } from '../http/problems';
import type { Services } from '../services';
import { Announcements } from './announcements';
import { framesOf, namedFrame } from './frames';
import type { LiveCommit } from './live-commit';
import type { SseResponse } from './sse-response';
import { TokenCheck } from './token-check';

const MOST_BACKLOG_BYTES = 1024 * 1024;
const RETRY_MS = 500;
const GIVE_UP_MS = 30_000;

/**
 * One reader's stream. It is either catching up, a page at a time from replay, or live, when it forwards each commit
 * that continues the chain. Whatever else happens, a gap, a slow socket or a reconnect, it goes back to catching up.
 */
export class Follower {
  readonly token: TokenCheck;
  /** Null while catching up. */
  private chain: Chain | null = null;
  private fields: Record<string, unknown>;
  private fromGeneration: number | undefined;
  /** Null until the reader has first caught up. */
  private told: Announcements | null = null;
  /** What was republished while a page was being read. Null if some of it is missing. */
  private backlog: LiveCommit[] | null = null;
  private backlogBytes = 0;
  /** Why the stream was ended before it had started. */
  private refusal: { error: unknown } | null = null;
  private wanted: Pick<FollowAnswer, 'filter' | 'onlyGeneration'> = { filter: null, onlyGeneration: null };

  constructor(
    private readonly services: Services,
    private readonly response: SseResponse,
    private readonly call: HttpCall,
    private readonly caller: Caller,
    private readonly sessionHash: string,
  ) {
    this.fields = call.fields;
    // If the token cannot be checked, nothing more is sent until replay has accepted it again.
    this.token = new TokenCheck(services, call, caller, (error) =>
      error instanceof Refused ? this.end(error) : this.catchUp(),
    );
  }

  /** The last position of the log that a live reader has dealt with. */
  get livePosition(): number | undefined {
    return this.chain?.position;
  }

  async start(): Promise<void> {
    const caughtUp = await this.response.withRoom(async () => {
      const first = await this.readPage();
      if (this.refusal) throw this.refusal.error;
      this.response.start();
      return this.deliver(first);
    });
    if (!caughtUp) void this.readOn();
  }

  /** `live` is null for a commit that cannot be decoded. */
  take(live: LiveCommit | null, nowMs: number): void {
    const { chain } = this;
    if (!chain) {
      this.backlogBytes += live?.commit.bytes.length ?? Infinity;
      if (live && this.backlogBytes <= MOST_BACKLOG_BYTES) this.backlog?.push(live);
      else this.backlog = null;
      return;
    }
    if (live && live.position <= chain.position) return;
    if (live && repeats(chain, live.commit)) return void (this.chain = extend(chain, live.position, live.commit));
    const next = live && chain.session && follows(chain, live.commit) && extend(chain, live.position, live.commit);
    const expired = nowMs >= this.caller.expiresAtMs;
    if (!live || !next || !next.session || expired || this.response.congested) return this.catchUp();
    if (!this.announce(next.session)) return;

    this.chain = next;
    const { filter, onlyGeneration } = this.wanted;
    if (onlyGeneration !== null && onlyGeneration !== next.session.counters.generation) return;
    this.response.write(live.framesFor(next.session.attributes.incarnation, filter));
  }

  tick(nowMs: number): void {
    if (!this.response.started) return;
    this.response.tick(nowMs);
    const session = this.chain?.session;
    if (session && (nextDueAtMs(session) ?? Infinity) <= nowMs) this.announce(asOf(session, nowMs));
    this.token.tick(nowMs);
  }

  catchUp(): void {
    const { chain } = this;
    this.backlog = null;
    if (!chain) return;
    this.chain = null;
    if (chain.session) {
      const { attributes, counters } = chain.session;
      this.moveTo(cursorAt(this.sessionHash, attributes.incarnation, { seq: counters.lastSeq, nonce: counters.nonce }));
    }
    void this.readOn();
  }

  end(error: unknown): void {
    if (this.response.started) this.response.end(namedFrame('problem', asProblem(error, true)));
    else this.refusal ??= { error };
  }

  private async readOn(): Promise<void> {
    for (let giveUpAtMs = Infinity; !this.response.closed;) {
      if (!(await this.response.drained())) {
        return this.end(new Outage('The reader is too slow. Reconnect from the last cursor.'));
      }
      try {
        if (await this.response.withRoom(async () => this.response.closed || this.deliver(await this.readPage())))
          return;
        giveUpAtMs = Infinity;
      } catch (error) {
        giveUpAtMs = Math.min(giveUpAtMs, Date.now() + GIVE_UP_MS);
        if (!asProblem(error, true).retryable || Date.now() >= giveUpAtMs) return this.end(error);
        await sleep(RETRY_MS * (0.5 + Math.random()), undefined, { ref: false });
      }
    }
  }

  private async readPage(): Promise<{ header: FollowAnswer; payload: Buffer }> {
    [this.backlog, this.backlogBytes] = [[], 0];
    const { fields, fromGeneration } = this;
    const { token, requestId, shareKey } = this.call;
    const request: FollowRequest = { token, requestId, fields, fromGeneration, announced: this.told?.generation };
    return unpack<FollowAnswer>(await this.services.request(internal.follow, pack(request, []), shareKey));
  }

  /** True if that was the last page. */
  private deliver({ header, payload }: { header: FollowAnswer; payload: Buffer }): boolean {
    const { page, chain, announced, filter, onlyGeneration } = header;
    this.response.write(framesOf(header, payload));
    this.wanted = { filter, onlyGeneration };
    this.fromGeneration = header.fromGeneration;
    if (this.told && announced !== undefined) this.told.generation = announced;
    if (page.next_cursor) this.moveTo(page.next_cursor);
    // A reader that waits for a session is owed all of it, and must hear if some has gone before it could be read.
    else this.fields = { ...this.fields, from_seq: this.fields.from_seq ?? 1 };
    if (page.has_more) return false;

    const session = chain.session && asOf(chain.session, Date.now());
    if (!this.told) {
      this.told = new Announcements(session);
      this.response.write(Announcements.firstLeaseFrame(session));
      this.response.write(namedFrame('caught_up', page));
    }
    const { backlog } = this;
    [this.chain, this.backlog] = [chain, []];
    if (session && !this.announce(session)) return true;
    if (!backlog) this.catchUp();
    for (const live of backlog ?? []) if (this.chain) this.take(live, Date.now());
    return true;
  }

  /** False if the reader may not know of this state, in which case replay will end its stream. */
  private announce(session: Session): boolean {
    const confinedTo = this.caller.readGrant?.generation ?? session.counters.generation;
    if (confinedTo !== session.counters.generation) {
      this.catchUp();
      return false;
    }
    for (const frame of this.told?.since(session) ?? []) this.response.write(frame);
    return true;
  }

  private moveTo(cursor: string): void {
    this.fields = { ...this.fields, after: cursor, from_seq: undefined };
  }
}
