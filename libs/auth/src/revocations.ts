import { digest, SECOND_MS } from '#domain';
import type { Caller, Issue } from './caller';

export interface Revocation {
  readonly atSeconds: number;
}

export interface RevocationStore {
  get(key: string): Promise<Revocation | null>;
  edition(): Promise<number>;
  update(key: string, change: (current: Revocation | null) => Revocation): Promise<unknown>;
}

const keyOf = (tenant: string, kind: 'jti' | 'principal', name: string) => `${kind}.${digest(tenant, name)}`;

export class Revocations {
  /** For each caller: the entries to look at, and the time of issue to hold against each. */
  private readonly probes = new WeakMap<Caller, [key: string, issuedAtSeconds: number][]>();

  constructor(private readonly store: RevocationStore) {}

  async revoke(tenant: string, kind: 'jti' | 'principal', name: string): Promise<void> {
    const nowSeconds = Math.floor(Date.now() / SECOND_MS);
    await this.store.update(keyOf(tenant, kind, name), (current) => ({
      atSeconds: Math.max(nowSeconds, current?.atSeconds ?? 0),
    }));
  }

  /** Changes whenever a token may have been revoked. */
  edition(): Promise<number> {
    return this.store.edition();
  }

  async covers(caller: Caller): Promise<boolean> {
    for (const [key, issuedAtSeconds] of this.probesOf(caller)) {
      const revocation = await this.store.get(key);
      if (revocation && issuedAtSeconds <= revocation.atSeconds) return true;
    }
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
