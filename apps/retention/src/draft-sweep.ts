import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { asOf, SECOND_MS } from '#domain';
import { Diverged, type DraftAddress, draftOfSubject, DraftStore, Log } from '#log';
import { type Leave, pacedBatch, ServiceSettings, Sweepers } from '#runtime';

const BATCH = 100;

/** Frees the memory of drafts that can no longer be read. Any number of copies may do so at once. */
@Injectable()
export class DraftSweep implements OnApplicationBootstrap {
  private readonly ttlMs: number;
  /** By subject: when a draft was first found to have ended. A session's state does not keep that time. */
  private readonly endedByMs = new Map<string, number>();

  constructor(
    private readonly sweepers: Sweepers,
    private readonly store: DraftStore,
    private readonly log: Log,
    settings: ServiceSettings,
  ) {
    this.ttlMs = settings.draftTtlSeconds * SECOND_MS;
  }

  onApplicationBootstrap(): void {
    const pauseMs = Math.min(this.sweepers.periodMs, Math.max(SECOND_MS, this.ttlMs));
    this.sweepers.start(
      'drafts',
      (signal, leave) => this.sweep(signal, leave),
      () => pauseMs,
    );
  }

  private async sweep(signal: AbortSignal, leave: Leave): Promise<void> {
    const drafts = await this.store.list();
    for (const subject of this.endedByMs.keys()) if (!drafts.has(subject)) this.endedByMs.delete(subject);
    const subjects = [...drafts.keys()];
    while (subjects.length > 0)
      await pacedBatch(subjects.splice(-BATCH), signal, (each) => this.dropIfDue(each), leave);
  }

  private async dropIfDue(subject: string): Promise<void> {
    const draft = draftOfSubject(subject);
    const state = this.endedByMs.has(subject) ? 'ended' : await this.stateOf(draft);
    if (state === 'open') return;
    const endedByMs = this.endedByMs.get(subject) ?? Date.now();
    if (state === 'ended' && Date.now() < endedByMs + this.ttlMs) return void this.endedByMs.set(subject, endedByMs);
    await this.store.drop(draft);
    this.endedByMs.delete(subject);
  }

  private async stateOf(draft: DraftAddress): Promise<'open' | 'ended' | 'erased'> {
    const head = await this.log.head(draft).catch((error: unknown) => {
      if (!(error instanceof Diverged)) throw error;
    });
    // Nobody can write to a damaged session, so its run is over.
    if (!head) return 'ended';
    const { incarnation, erased, lease } = (head.session && asOf(head.session, Date.now()).attributes) ?? {};
    if (incarnation !== draft.incarnation || erased) return 'erased';
    return lease?.epoch === draft.epoch ? 'open' : 'ended';
  }
}
