import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { housekeepingKey } from '#auth';
import { abandonFork, noSuchParent, Refused, type SessionKey, unfinishedDueAtMs, visible } from '#domain';
import { SessionWriter } from '#log';
import { Housekeeping } from '#projections';
import { type Leave, Sweepers } from '#runtime';
import { Cascades } from './cascades';

/** A cascade's descendants can be read until it is finished, so this does not wait for the period between sweeps. */
const MOST_PAUSE_MS = 5000;

/** Sees to what takes several commits, and whose request was cut off: cascades, forks and new children. */
@Injectable()
export class UnfinishedSweep implements OnApplicationBootstrap {
  constructor(
    private readonly sweepers: Sweepers,
    private readonly housekeeping: Housekeeping,
    private readonly writer: SessionWriter,
    private readonly cascades: Cascades,
  ) {}

  onApplicationBootstrap(): void {
    const pauseMs = Math.min(this.sweepers.periodMs, MOST_PAUSE_MS);
    this.sweepers.start(
      'unfinished',
      (signal, leave) => this.sweep(signal, leave),
      () => pauseMs,
    );
  }

  private sweep(signal: AbortSignal, leave: Leave): Promise<void> {
    const batchesOf = (tenantHash: string) => this.housekeeping.due('unfinished_due_at', Date.now(), tenantHash);
    const tenants = () => this.housekeeping.tenantsDue('unfinished_due_at', Date.now());
    return this.sweepers.eachDue(signal, leave, tenants, batchesOf, (names) => this.finish(housekeepingKey(names)));
  }

  private async finish(key: SessionKey): Promise<void> {
    // Like any write to a child, this confirms its parent, or else removes it.
    const written = await this.writer
      .write(key, ({ session }, { nowMs }) => {
        const isAbandoned = session && !visible(session) && (unfinishedDueAtMs(session) ?? 0) <= nowMs;
        return { newCommit: isAbandoned ? { change: abandonFork(session, nowMs) } : null, result: null };
      })
      .catch((error: unknown) => {
        if (!(error instanceof Refused && error.refusal === noSuchParent)) throw error;
      });
    const root = written?.after.session?.attributes;
    if (root?.cascade && !this.cascades.isRunning(root))
      await this.cascades.finish({ tenantHash: key.tenantHash, principal: root.cascade.actor }, root);
  }
}
