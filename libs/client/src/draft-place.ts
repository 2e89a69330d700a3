import type { Caller, Fields } from './caller';
import { isSessionlogError } from './errors';
import { decodeChunks } from './event-codec';
import type { Draft, DraftFrame, Frame } from './types/events';

/** How far a reader has come in a draft. It outlasts connections, each of which begins the open draft anew. */
export class DraftPlace {
  /** The lease whose end the reader has not heard of. */
  private epoch: number | undefined;
  private nextIndex = 0;

  constructor(
    private readonly caller: Caller,
    private readonly session: Fields,
    private readonly raw: boolean | undefined,
  ) {}

  /** One connection's frames, without the chunks that the reader has had, and with those that it was away for. */
  async *goOnWith(frames: AsyncIterable<Frame>): AsyncGenerator<Frame> {
    let reconnected = this.epoch !== undefined;
    for await (const frame of frames) {
      if (frame.kind === 'lease') {
        if (reconnected && frame.lease?.epoch !== this.epoch) yield* this.restOfEndedDraft();
        reconnected = false;
        this.moveTo(frame.lease?.epoch);
      }
      if (frame.kind === 'draft') yield* this.newPartOf(frame);
      else yield frame;
    }
  }

  private async *restOfEndedDraft(): AsyncGenerator<DraftFrame> {
    for (let more = true; more;) {
      const draft = await this.readOn();
      if (!draft) return;
      const { epoch, first_index, chunks, raw } = draft;
      yield* this.newPartOf({ kind: 'draft', epoch, first_index, chunks, raw });
      more = draft.has_more;
    }
  }

  private async readOn(): Promise<Draft | undefined> {
    try {
      const fields = { ...this.session, epoch: this.epoch, from_index: this.nextIndex };
      return decodeChunks<Draft>(await this.caller.text('draft.read', fields), this.raw);
    } catch (error) {
      if (isSessionlogError(error, 'NOT_FOUND')) return undefined;
      throw error;
    }
  }

  private *newPartOf({ epoch, first_index, chunks, raw }: DraftFrame): Generator<DraftFrame> {
    this.moveTo(epoch);
    const seen = Math.max(0, this.nextIndex - first_index);
    if (seen >= chunks.length) return;
    this.nextIndex = first_index + chunks.length;
    const texts = raw && { raw: raw.slice(seen) };
    yield { kind: 'draft', epoch, first_index: first_index + seen, chunks: chunks.slice(seen), ...texts };
  }

  private moveTo(epoch: number | undefined): void {
    if (epoch !== this.epoch) [this.epoch, this.nextIndex] = [epoch, 0];
  }
}
