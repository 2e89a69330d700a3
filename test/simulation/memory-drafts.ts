import type { DraftAddress, DraftEnd } from '#log';
import { decodePart } from '../../libs/log/src/drafts/draft-part';

/** The part of the drafts' stream that their writer uses. */
export class MemoryDrafts {
  readonly ends = new Map<string, DraftEnd>();
  private position = 0;

  async end({ incarnation, epoch }: DraftAddress): Promise<DraftEnd> {
    return this.ends.get(`${incarnation} ${epoch}`) ?? { position: 0, nextIndex: 0, bytes: 0 };
  }

  async dropEnded() {}

  async add(draft: DraftAddress, after: DraftEnd, part: Buffer): Promise<number | null> {
    if ((await this.end(draft)).position !== after.position) return null;
    const { nextIndex, bytes } = decodePart(part);
    this.ends.set(`${draft.incarnation} ${draft.epoch}`, { position: ++this.position, nextIndex, bytes });
    return this.position;
  }
}
