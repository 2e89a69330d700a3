import {
  denied,
  ownerAddress,
  type OwnerKey,
  type Refusal,
  sessionHashOf,
  type SessionKey,
  type SessionNames,
  type TenantKey,
} from '#domain';
import type { Caller, Scope } from './caller';

/** What an operation demands of a token. */
export interface Access {
  /** `any`: every token of the tenant but a read token. */
  readonly scope: Exclude<Scope, 'delegate'> | 'any';
  /** It writes what it has read, or hands that on, so it takes the `read` scope as well. */
  readonly andRead?: true;
  /** An admin may do this too, to any principal that it names. */
  readonly orAdmin?: true;
  /** A read token for the session may do this too. */
  readonly orReadToken?: true;
}

/** What a request names. */
export interface Target {
  readonly principal?: string;
  readonly ref?: string;
}

/** The outcome of a successful check, and the only source of keys for work on a caller's behalf. */
export class Grant {
  private constructor(
    readonly caller: Caller,
    private readonly target: Target,
    /** The caller acts as an admin, so the call must be audited. */
    readonly asAdmin: boolean,
  ) {}

  /** Looks nothing up, so the answer cannot depend on whether a principal or a session exists. */
  static check(caller: Caller, access: Access, target: Target): Grant | Refusal {
    const { scopes, readGrant } = caller;
    const own = (target.principal ?? caller.principal) === caller.principal;

    if (readGrant) {
      const covered = access.orReadToken && own && target.ref === readGrant.ref;
      return covered
        ? new Grant(caller, target, false)
        : denied('A read token reads its own session, and nothing else.');
    }
    if (access.andRead && !scopes.has('read')) return denied('This needs the "read" scope.');
    const hasScope = access.scope === 'any' || scopes.has(access.scope);
    if (hasScope && access.scope === 'admin') return new Grant(caller, target, true);
    if (hasScope && own) return new Grant(caller, target, false);
    if (access.orAdmin && scopes.has('admin') && target.principal !== undefined) return new Grant(caller, target, true);
    if (!hasScope) return denied(`This needs the "${access.scope}" scope.`);
    if (scopes.has('delegate')) return new Grant(caller, target, false);
    return denied('Naming another principal needs the "delegate" scope.');
  }

  get tenant(): TenantKey {
    const { scopes } = this.caller;
    if (!scopes.has('admin') && !scopes.has('feed'))
      throw new Error('Only an admin or a worker reaches a whole tenant.');
    return { tenant: this.caller.tenant, tenantHash: this.caller.tenantHash } as TenantKey;
  }

  get owner(): OwnerKey {
    const { caller } = this;
    const { principal = caller.principal } = this.target;
    const { tenantHash, ownerHash } = principal === caller.principal ? caller : ownerAddress(caller.tenant, principal);
    return { tenant: caller.tenant, principal, tenantHash, ownerHash } as OwnerKey;
  }

  get session(): SessionKey {
    if (this.target.ref === undefined) throw new Error('The operation names no session.');
    return sessionOf(this.owner, this.target.ref);
  }
}

export function sessionOf({ tenant, principal, tenantHash, ownerHash }: OwnerKey, ref: string): SessionKey {
  const sessionHash = sessionHashOf({ tenant, principal, ref });
  return { tenant, principal, ref, tenantHash, ownerHash, sessionHash } as SessionKey;
}

/** For sweeps, which act on a policy's authority and return nothing to any caller. */
export function housekeepingKey(names: SessionNames): SessionKey {
  return sessionOf(housekeepingOwner(names), names.ref);
}

export function housekeepingOwner({ tenant, principal }: SessionNames): OwnerKey {
  return { tenant, principal, ...ownerAddress(tenant, principal) } as OwnerKey;
}
