import { digest, SECOND_MS } from '#domain';
import type { Caller, Issue } from './caller';

export interface Revocation {
  readonly atSeconds: number;
}

export interface RevocationStore {
  get(key: string, tenantHash: string): Promise<Revocation | null>;
  edition(): Promise<number>;
  update(key: string, change: (current: Revocation | null) => Revocation): Promise<unknown>;
}

const keyOf = (tenant: string, kind: 'jti' | 'principal', name: string) => `${kind}.${digest(tenant, name)}`;

export class Revocations {
  /** For each caller: the entries to look at, and the time of issue to hold against each. */
  private readonly probes = new WeakMap<Caller, [key: string, issuedAtSeconds: number][]>();
  /** The edition in which a caller was last found not to be revoked. */
  private readonly clearedIn = new WeakMap<Caller, number>();

  constructor(private readonly store: RevocationStore) {}

  async revoke(tenant: string, kind: 'jti' | 'principal', name: string): Promise<void> {
    const nowSeconds = Math.floor(Date.now() / SECOND_MS);
    await this.store.update(keyOf(tenant, kind, name), (current) =>
      current && (kind === 'jti' || current.atSeconds >= nowSeconds) ? current : { atSeconds: nowSeconds },
    );
  }

  /** Changes whenever a token may have been revoked. */
  edition(): Promise<number> {
    return this.store.edition();
  }

  async covers(caller: Caller): Promise<boolean> {
    const edition = await this.store.edition();
    if (this.clearedIn.get(caller) === edition) return false;
    for (const [key, issuedAtSeconds] of this.probesOf(caller)) {
      const revocation = await this.store.get(key, caller.tenantHash);
      if (revocation && issuedAtSeconds <= revocation.atSeconds) return true;
    }
    this.clearedIn.set(caller, edition);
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
