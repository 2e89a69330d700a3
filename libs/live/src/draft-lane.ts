import { limits, type Session, type SessionAddress } from '#domain';
import { type DraftAddress, draftOf, DraftStore } from '#log';
import { draftFrame, type FrameFormat } from './frames';
import { LiveChunks } from './republished';

/** A slow reader holds one such page. */
const PAGE_BYTES = 256 * 1024;
const NOTHING = Buffer.alloc(0);

/** The first lease that has not ended, which may be one that is yet to be granted. */
const firstUnended = ({ attributes: { lease, leaseEpoch } }: Session) => (lease ? leaseEpoch : leaseEpoch + 1);

/**
 * How far one reader has come in the session's drafts. Chunks and commits travel in two streams, so the end of a lease
 * can overtake its last chunks. Before the reader hears of that end, the lane therefore asks the store for the rest.
 */
export class DraftLane {
  /** The store may have chunks of the open draft that the reader has not had. */
  behind = true;
  private epoch: number;
  private nextIndex = 0;
  private erasure: number | undefined;

  constructor(
    private readonly store: DraftStore,
    private readonly address: SessionAddress,
    private readonly format: FrameFormat,
    session: Session | null,
  ) {
    this.epoch = session ? firstUnended(session) : 1;
    this.erasure = session?.attributes.erasure?.commit;
  }

  owesEnded(session: Session): boolean {
    return this.epoch < firstUnended(session);
  }

  owesOpen(session: Session): boolean {
    return this.behind && this.isOpenIn(session);
  }

  /** The next chunk that the reader needs of the draft that is open. */
  placeIn(session: Session): { draft: DraftAddress; nextIndex: number } | null {
    if (!this.isOpenIn(session)) return null;
    return { draft: draftOf(this.address, session, this.epoch), nextIndex: this.nextIndex };
  }

  /** Has to see each state of the session before the reader is told of it. What an erasure took is not owed. */
  passErased(session: Session): void {
    const erasure = session.attributes.erasure?.commit;
    if (erasure !== this.erasure && this.owesEnded(session)) this.moveTo(firstUnended(session));
    this.erasure = erasure;
  }

  /** The frame of those chunks that are new, if they are the next. Otherwise they are fetched later. */
  take(live: LiveChunks, session: Session): Buffer {
    const { draft, part } = live;
    if (draft.incarnation !== session.attributes.incarnation || draft.epoch < this.epoch) return NOTHING;
    const areNext = draft.epoch === this.epoch && this.isOpenIn(session) && part.firstIndex <= this.nextIndex;
    this.behind ||= !areNext;
    if (!areNext || part.nextIndex <= this.nextIndex) return NOTHING;
    const frame = live.frame(this.format, this.nextIndex);
    this.nextIndex = part.nextIndex;
    return frame;
  }

  /** The frame of one page of what is owed. */
  async fetch(session: Session): Promise<Buffer> {
    // The reader is not told of earlier leases either.
    const earliest = firstUnended(session) - limits.rememberedLeases;
    if (this.epoch < earliest) this.moveTo(earliest);

    const { epoch, nextIndex } = this;
    const page = await this.store.read(draftOf(this.address, session, epoch), nextIndex, PAGE_BYTES);
    const chunks = page?.chunks ?? [];
    this.nextIndex += chunks.length;
    if (!page?.hasMore && this.owesEnded(session)) this.moveTo(epoch + 1);
    else this.behind = page?.hasMore ?? false;
    return chunks.length > 0 ? draftFrame(this.format, epoch, nextIndex, chunks) : NOTHING;
  }

  private isOpenIn({ attributes }: Session): boolean {
    return attributes.lease?.epoch === this.epoch;
  }

  private moveTo(epoch: number): void {
    [this.epoch, this.nextIndex, this.behind] = [epoch, 0, true];
  }
}
