import { type BeforeApplicationShutdown, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { housekeepingKey } from '#auth';
import { recordDueReset, type SessionNames } from '#domain';
import { BindingVault } from '#log';
import { Housekeeping } from '#projections';
import { type Leave, pacedBatch, Platform, Storage, Sweeper } from '#runtime';

const BINDINGS_PER_SWEEP = 1000;
/** Far longer than a `binding.put` can take between sealing its binding and naming it. */
const NAMING_TIME_MS = 10 * 60_000;

/** Both only tidy up: readers and writers see a due reset, and ignore an unnamed binding, without them. */
@Injectable()
export class LifecycleSweeps implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private sweepers: Sweeper[] = [];
  private vaultPosition = 0;

  constructor(
    private readonly platform: Platform,
    private readonly storage: Storage,
    private readonly vault: BindingVault,
  ) {}

  onApplicationBootstrap(): void {
    this.sweepers = [
      new Sweeper('resets', this.platform, (signal, leave) => this.recordResets(signal, leave)),
      new Sweeper('bindings', this.platform, (signal, leave) => this.removeUnnamedBindings(signal, leave)),
    ];
  }

  async beforeApplicationShutdown(): Promise<void> {
    await Promise.all(this.sweepers.map((sweeper) => sweeper.stop()));
  }

  private async recordResets(signal: AbortSignal, leave: Leave): Promise<void> {
    const record = async (names: SessionNames) => {
      await this.storage.writer.tidy(housekeepingKey(names), recordDueReset);
    };
    for await (const due of new Housekeeping(this.storage.database).due('reset_due_at', Date.now())) {
      await pacedBatch(due, signal, record, leave);
    }
  }

  /** Looks at a bounded part of the vault, and goes on from there next time. */
  private async removeUnnamedBindings(signal: AbortSignal, leave: Leave): Promise<void> {
    let seen = 0;
    for await (const entry of this.vault.entries(null, this.vaultPosition)) {
      if (signal.aborted || ++seen > BINDINGS_PER_SWEEP) return;
      this.vaultPosition = entry.position;
      if (entry.storedAtMs > Date.now() - NAMING_TIME_MS) continue;
      // Not by the log alone: once that is mended, the session may name the entry again.
      await this.storage.heads
        .load(entry.address)
        .then(({ session }) => this.vault.destroyIfUnnamed(entry, session))
        .catch(leave);
    }
    this.vaultPosition = 0;
  }
}
