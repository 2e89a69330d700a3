import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import { BrokerSettings } from '#broker';
import { noShare, type TenantAddress } from '#domain';
import { CHUNK_HEADER_BYTES, draftOfSubject, DraftStore } from '#log';

interface Account {
  /** What the tenant may write through this process before its room is measured again. */
  allowedBytes: number;
  /** Until then, the last measurement stands though it allows too little. */
  fullUntilMs: number;
  measuring: Promise<void> | null;
}

/** What NATS counts for a message besides its data: its subject, its header and its numbers. */
const MESSAGE_BYTES = 192;
const MEASUREMENTS_TO_FILL = 32;
const ACCOUNT_MS = 10_000;
const FULL_MS = 1000;
const FETCHES_AT_ONCE = 4;

/** The memory for all drafts. As with every shared resource, no tenant may hold more than it leaves free. */
@Injectable()
export class DraftRoom {
  private readonly accounts = new LRUCache<string, Account>({ max: 10_000, ttl: ACCOUNT_MS });

  constructor(
    private readonly store: DraftStore,
    private readonly settings: BrokerSettings,
  ) {}

  async take(tenant: TenantAddress, partBytes: number): Promise<void> {
    const bytes = partBytes + MESSAGE_BYTES;
    let account = this.accounts.get(tenant.tenantHash);
    if (!account)
      this.accounts.set(tenant.tenantHash, (account = { allowedBytes: 0, fullUntilMs: 0, measuring: null }));
    while (account.allowedBytes < bytes) {
      if (performance.now() < account.fullUntilMs) throw noShare('memory for drafts');
      await (account.measuring ??= this.measure(tenant, account, bytes));
    }
    account.allowedBytes -= bytes;
  }

  private async measure(tenant: TenantAddress, account: Account, neededBytes: number): Promise<void> {
    try {
      const capacity = this.settings.draftsMaxBytes;
      const wanted = Math.max(neededBytes, capacity / MEASUREMENTS_TO_FILL);
      const used = await this.store.usedBytes();
      const roomBeside = (held: number) => (capacity - used - held) / 2;
      // While there would be room even if all of it were this tenant's, its drafts need not be counted.
      const room = roomBeside(used) >= wanted ? wanted : roomBeside(await this.heldBy(tenant));
      account.allowedBytes = Math.min(room, wanted);
      if (room < neededBytes) account.fullUntilMs = performance.now() + FULL_MS;
    } finally {
      account.measuring = null;
    }
  }

  private async heldBy(tenant: TenantAddress): Promise<number> {
    const sizeOf = async ([subject, parts]: [string, number]) => {
      const { bytes, nextIndex } = await this.store.end(draftOfSubject(subject));
      return bytes + nextIndex * CHUNK_HEADER_BYTES + parts * MESSAGE_BYTES;
    };
    const sizes = await pMap(await this.store.list(tenant), sizeOf, { concurrency: FETCHES_AT_ONCE });
    return sizes.reduce((sum, size) => sum + size, 0);
  }
}
