import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import type { Caller, Issue } from '#auth';
import { Bucket, buckets, Bus } from '#broker';
import { digest, lastingShareLinks, SECOND_MS, type OwnerKey, type ShareLink } from '#domain';

const storedRevocation = z.object({ atSeconds: z.number() });

const keyOf = (tenant: string, kind: 'jti' | 'principal', name: string) => `${kind}.${digest(tenant, name)}`;

type Owner = Pick<OwnerKey, 'tenant' | 'tenantHash' | 'principal'>;

@Injectable()
export class Revocations {
  readonly bucket: Bucket<z.output<typeof storedRevocation>>;
  /** For each caller: the entries to look at, and the time of issue to hold against each. */
  private readonly probes = new WeakMap<Caller, [key: string, issuedAtSeconds: number][]>();
  /** The revision in which a caller was last found not to be revoked. */
  private readonly clearedIn = new WeakMap<Caller, number>();

  constructor(bus: Bus) {
    this.bucket = new Bucket(bus, buckets.revocations, storedRevocation);
  }

  async revoke(tenant: string, kind: 'jti' | 'principal', name: string): Promise<void> {
    const nowSeconds = Math.floor(Date.now() / SECOND_MS);
    await this.bucket.update(keyOf(tenant, kind, name), (current) =>
      current && (kind === 'jti' || current.atSeconds >= nowSeconds) ? current : { atSeconds: nowSeconds },
    );
  }

  /** Changes whenever a token may have been revoked. */
  revision(): Promise<number> {
    return this.bucket.revision();
  }

  /** The end of the second in which the principal's tokens were last revoked, or 0. */
  async revokedThroughMs({ tenant, tenantHash, principal }: Owner): Promise<number> {
    const revocation = await this.bucket.get(keyOf(tenant, 'principal', principal), tenantHash);
    return revocation ? (revocation.atSeconds + 1) * SECOND_MS : 0;
  }

  /** The ids of those shares whose own tokens were revoked. */
  async revokedAmong({ tenant, tenantHash }: Owner, shares: readonly ShareLink[]): Promise<string[]> {
    const ids = shares.map(({ id }) => id);
    const found = await Promise.all(ids.map((id) => this.bucket.get(keyOf(tenant, 'jti', id), tenantHash)));
    return ids.filter((_, index) => found[index]);
  }

  /** Those of the owner's shares that have neither expired nor been revoked. */
  async lastingAmong(owner: Owner, shares: readonly ShareLink[], nowMs: number): Promise<ShareLink[]> {
    const revokedThroughMs = await this.revokedThroughMs(owner);
    return lastingShareLinks(shares, { nowMs, revokedThroughMs, revokedIds: await this.revokedAmong(owner, shares) });
  }

  async covers(caller: Caller): Promise<boolean> {
    const revision = await this.bucket.revision();
    if (this.clearedIn.get(caller) === revision) return false;
    for (const [key, issuedAtSeconds] of this.probesOf(caller)) {
      const revocation = await this.bucket.get(key, caller.tenantHash);
      if (revocation && issuedAtSeconds <= revocation.atSeconds) return true;
    }
    this.clearedIn.set(caller, revision);
    return false;
  }

  private probesOf(caller: Caller): [string, number][] {
    let probes = this.probes.get(caller);
    if (!probes) {
      const issues: Issue[] = caller.readGrant ? [caller, caller.readGrant.parent] : [caller];
      probes = [];
      for (const { principal, jti, issuedAtSeconds } of issues) {
        probes.push([keyOf(caller.tenant, 'principal', principal), issuedAtSeconds]);
        if (jti !== undefined) probes.push([keyOf(caller.tenant, 'jti', jti), -Infinity]);
      }
      this.probes.set(caller, probes);
    }
    return probes;
  }
}
