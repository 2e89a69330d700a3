import { Injectable } from '@nestjs/common';
import type { AnswerOf, RequestOf } from '#contracts';
import {
  asOf,
  currentLease,
  extendDraft,
  isRefusal,
  isStopping,
  neverGranted,
  orThrow,
  Outage,
  Refused,
  type SessionKey,
  visible,
} from '#domain';
import {
  type DraftAddress,
  type DraftEnd,
  draftOf,
  DraftStore,
  encodePart,
  type Head,
  Heads,
  isSameDraft,
  Log,
  WriteGuard,
} from '#log';
import { FairCache } from '#shares';
import { DraftRoom } from './draft-room';

interface Watch {
  /** Until NATS republishes a commit of the session, and for `WATCH_MS` at most. */
  readonly isQuiet: boolean;
}

/** What is remembered of a session from one request to the next. */
interface Known {
  readonly connectionEpoch: number;
  readonly head: Head;
  checkedAtMs: number;
  /** It began before the head was checked. */
  watch?: Watch;
  /** Where the draft of that lease ended. It may be stale, so it may lead only to a conditional write. */
  last?: { readonly draft: DraftAddress; readonly end: DraftEnd };
}

const CACHE_BYTES = 16 * 1024 * 1024;
const ENTRY_BYTES = 2048;
/** Less than a tombstone stays. A session that was forgotten in this time still has a message after its known head. */
const HEAD_TRUST_MS = 500;
/** A republished commit can be late in a cluster, or lost when its leader changes. */
const WATCH_MS = 300;
const MOST_ATTEMPTS = 20;

/** Chunks are no commits. Each lease has a subject of its own, so a holder that was displaced cannot reach the next one's. */
@Injectable()
export class DraftWriter {
  private readonly known = new FairCache<Known>(CACHE_BYTES);

  constructor(
    private readonly log: Log,
    private readonly heads: Heads,
    private readonly guard: WriteGuard,
    private readonly store: DraftStore,
    private readonly room: DraftRoom,
  ) {}

  async write(key: SessionKey, request: RequestOf<'draft.write'>): Promise<AnswerOf<'draft.write'>> {
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      const unasked = attempt === 0 ? this.unchanged(key) : undefined;
      const known = unasked ?? (await this.current(key));
      const stored = visible(known.head.session);
      if (!stored) throw new Refused(neverGranted);
      const session = asOf(stored, Date.now());
      const lease = currentLease(session, request.lease);
      if (unasked && isRefusal(lease)) continue;
      const draft = draftOf(key, session, orThrow(lease).epoch);
      const answer = (next_index: number) => ({ next_index, stop_requested: isStopping(session) });

      const remembered = known.last && isSameDraft(known.last.draft, draft) ? known.last.end : undefined;
      known.last = undefined;
      const end = remembered ?? (await this.store.end(draft));
      const extended = extendDraft(end, request.first_index, request.chunks);
      if (isRefusal(extended) || extended.chunks.length === 0) {
        if (remembered || unasked) continue;
        return answer(orThrow(extended).nextIndex);
      }

      const part = encodePart(extended);
      await this.room.take(key, part.length);
      if (!this.isTrusted(known)) continue;
      const position = await this.store.add(draft, end, part);
      if (position === null) continue;
      known.last = { draft, end: { position, nextIndex: extended.nextIndex, bytes: extended.bytes } };
      return answer(extended.nextIndex);
    }
    throw new Outage('The draft could not be written in time. Send the chunks again.');
  }

  /**
   * A head that needs no request to the log, without which a streamed answer takes a third more CPU. NATS republishes a
   * commit before it acknowledges it, so a chunk that is sent after the end of its lease finds that the watch has ended.
   */
  private unchanged(key: SessionKey): Known | undefined {
    const known = this.known.get(key.sessionHash);
    return known?.watch?.isQuiet && visible(known.head.session) && this.mayStand(key, known) ? known : undefined;
  }

  /** The session's last commit may have megabytes, so it is fetched only if it is a new one. */
  private async current(key: SessionKey): Promise<Known> {
    const [{ connectionEpoch }, checkedAtMs] = [this.guard, performance.now()];
    const before = this.known.get(key.sessionHash);
    // First, so that no commit falls between the answer and the watch. Only a run that is streaming gets one.
    const watch = before?.last && !before.watch?.isQuiet ? this.watch(key) : before?.watch;
    if (before && this.mayStand(key, before) && (await this.log.positionAfter(key, before.head.position)) === undefined)
      return Object.assign(before, { checkedAtMs, watch });

    const head = await this.heads.load(key);
    const last = before?.connectionEpoch === connectionEpoch ? before.last : undefined;
    const known = { connectionEpoch, head, checkedAtMs: performance.now(), last, watch };
    this.known.set(key.tenantHash, key.sessionHash, known, ENTRY_BYTES + 2 * JSON.stringify(head.session).length);
    return known;
  }

  private watch(key: SessionKey): Watch {
    const watch = { isQuiet: true };
    const end = () => {
      watch.isQuiet = false;
      subscription.unsubscribe();
      clearTimeout(timer);
    };
    const subscription = this.log.watch(key, end);
    const timer = setTimeout(end, WATCH_MS).unref();
    return watch;
  }

  private mayStand(key: SessionKey, known: Known): boolean {
    return this.isTrusted(known) && this.heads.isKnownSound(key);
  }

  private isTrusted({ connectionEpoch, checkedAtMs }: Known): boolean {
    return connectionEpoch === this.guard.connectionEpoch && performance.now() - checkedAtMs < HEAD_TRUST_MS;
  }
}
