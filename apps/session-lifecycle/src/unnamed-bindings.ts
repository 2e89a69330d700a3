import { Injectable } from '@nestjs/common';
import { BindingVault, type VaultEntry } from '#governance';
import { Heads } from '#log';
import type { Leave } from '#runtime';

const FOUND_PER_SWEEP = 1000;
const PER_TENANT_AND_SWEEP = 200;
/** Far longer than a `binding.put` can take between sealing its binding and naming it. */
const NAMING_TIME_MS = 10 * 60_000;

/** Destroys the vault's entries that no session names, such as those that were replaced. */
@Injectable()
export class UnnamedBindings {
  /** For each tenant that is known to have entries, how far its own sweep has come. */
  private readonly positions = new Map<string, number>();
  private foundThrough = 0;

  constructor(
    private readonly heads: Heads,
    private readonly vault: BindingVault,
  ) {}

  /** Spares a tenant the wait until the search of the whole vault gets to it. */
  include({ tenantHash }: { readonly tenantHash: string }): void {
    if (!this.positions.has(tenantHash)) this.positions.set(tenantHash, 0);
  }

  /** Looks at a bounded part of each tenant's entries, and goes on from there next time. */
  async sweep(signal: AbortSignal, leave: Leave): Promise<void> {
    const found = await some(this.vault.entries(null, this.foundThrough), FOUND_PER_SWEEP);
    for (const { address } of found) this.include(address);
    this.foundThrough = found[FOUND_PER_SWEEP - 1]?.position ?? 0;

    for (const [tenantHash, position] of [...this.positions]) {
      const ofTenant = { tenantHash, ownerHash: '*', sessionHash: '*' };
      const entries = await some(this.vault.entries(ofTenant, position), PER_TENANT_AND_SWEEP);
      if (position === 0 && entries.length === 0) this.positions.delete(tenantHash);
      else this.positions.set(tenantHash, entries[PER_TENANT_AND_SWEEP - 1]?.position ?? 0);
      for (const entry of entries) {
        signal.throwIfAborted();
        if (entry.storedAtMs <= Date.now() - NAMING_TIME_MS) await this.destroyIfUnnamed(entry).catch(leave);
      }
    }
  }

  /** Not by the log alone: once that is mended, the session may name the entry again. */
  private async destroyIfUnnamed(entry: VaultEntry): Promise<void> {
    await this.vault.destroyIfUnnamed(entry, (await this.heads.load(entry.address)).session);
  }
}

async function some(entries: AsyncIterable<VaultEntry>, most: number): Promise<VaultEntry[]> {
  const taken: VaultEntry[] = [];
  for await (const entry of entries) if (taken.push(entry) === most) break;
  return taken;
}
