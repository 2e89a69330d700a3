import { Injectable } from '@nestjs/common';
import type { Caller } from '#auth';
import { derivedUuid, HOUR_MS } from '#domain';
import { AuditRecord, AuditTrail } from '#governance';
import { FairCache } from '#shares';

const CACHE_BYTES = 1024 * 1024;
const ENTRY_BYTES = 256;

/** Records a principal that reads the feed when it starts, and then once an hour. */
@Injectable()
export class FeedAudit {
  private readonly recorded = new FairCache<{ atMs: number; written: Promise<void> }>(CACHE_BYTES);

  constructor(private readonly trail: AuditTrail) {}

  /** Comes before the read, so that nothing is read unrecorded. */
  record(caller: Caller): Promise<void> {
    const { tenantHash, ownerHash } = caller;
    const [atMs, last] = [Date.now(), this.recorded.get(ownerHash)];
    if (last && atMs - last.atMs < HOUR_MS) return last.written;

    const written = this.write(caller, atMs);
    this.recorded.set(tenantHash, ownerHash, { atMs, written }, ENTRY_BYTES);
    written.catch(() => this.recorded.delete(ownerHash));
    return written;
  }

  /** Copies that record the same reader in the same hour make one entry. */
  private async write(caller: Caller, atMs: number): Promise<void> {
    const record = new AuditRecord(this.trail, caller, 'feed.read', {}, 'audit');
    await record.begin({ id: derivedUuid(`feed ${caller.ownerHash}`, Math.floor(atMs / HOUR_MS)) });
    await record.finish(null);
  }
}
