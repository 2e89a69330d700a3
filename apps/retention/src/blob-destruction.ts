import { Injectable } from '@nestjs/common';
import { BlobStore, CleanupIndex, garbageOf, Reindexing } from '#blobs';
import type { SessionAddress } from '#domain';
import { Heads } from '#log';

/** Longer than a deletion's turn, because it begins with a list of all of a session's blobs, and stalls no append. */
const TURN_MS = 500;

/** Destroys the blobs that nothing needs. It runs under the deletions' lock, and may be killed at any step. */
@Injectable()
export class BlobDestruction {
  constructor(
    private readonly store: BlobStore,
    private readonly index: CleanupIndex,
    private readonly reindexing: Reindexing,
    private readonly heads: Heads,
  ) {}

  /** For a prune, which most sessions meet without blobs. What only the store knows of is left to the sweep. */
  async afterPrune(address: SessionAddress): Promise<boolean> {
    return !(await this.index.hasUnnamed(address)) || this.destroyGarbage(address);
  }

  /** False if the time ran out first. */
  async destroyGarbage(address: SessionAddress): Promise<boolean> {
    const stored = await this.reindexing.session(address);
    if (stored.length === 0 && !(await this.index.hasUnnamed(address))) return true;
    // Only a head from after the list knows of every event that may name what is in it.
    const { position } = await this.heads.load(address);
    const garbage = garbageOf(await this.index.candidates(address, position), stored, Date.now());

    const objects = new Map(stored.map((each) => [each.upload, each.objects]));
    const endAtMs = performance.now() + TURN_MS;
    for (const upload of garbage) {
      const doomed = { ...address, upload };
      await this.index.condemn(doomed);
      // The manifest first: without it, what is left is never taken for a blob again.
      const names = objects.get(upload)?.toSorted((a, b) => Number(b === 'manifest') - Number(a === 'manifest'));
      for (const name of names ?? []) {
        if (performance.now() > endAtMs) return false;
        await this.store.delete(doomed, name);
      }
      await this.index.remove(doomed);
    }
    return true;
  }
}
