import type { JWTPayload } from 'jose';
import { isName } from '#domain';
import type { OidcSettings, RequiredClaim } from './auth-settings';
import { badClaim } from './bad-token';
import { type Caller, type Scope, SCOPES } from './caller';
import { callerOf, claimAt, NAME_RULE, nameAt, wordsAt } from './claims';

/** A provider may well have a scope called `feed` for something else, and ours reads the whole tenant. */
const UNDER_THEIR_OWN_NAMES = SCOPES.filter((scope) => scope !== 'feed').map((scope) => [scope, scope] as const);

/** What an operator is told who has set no map, perhaps by dropping a recipe's lines for admins. */
export function scopeWarning(settings: OidcSettings | null): string | null {
  if (!settings || settings.scopeMap) return null;
  return `SESSIONLOG_JWT_SCOPE_MAP is not set, so whoever can get "admin" or "delegate" into the claim "${settings.scopeClaim}" has that scope.`;
}

/** Who the claims of a provider's token stand for, once its signature and its times have been checked. */
export function providersCaller(claims: JWTPayload, settings: OidcSettings): Caller {
  if (claims.iss !== settings.issuer) throw badClaim('iss', claims.iss, `"${settings.issuer}" (SESSIONLOG_JWT_ISSUER)`);
  checkAudience(claims, settings);
  for (const required of settings.requiredClaims) check(claims, required);
  return callerOf(claims, {
    tenant: settings.tenant ?? tenantAt(claims, settings.tenantClaim),
    principal: nameAt(claims, settings.principalClaim),
    scopes: scopesOf(claims, settings),
    id: claimAt(claims, settings.idClaim),
    readGrant: null,
  });
}

/** Whether the claim is that value, or a list with it. A setting is text, and so also stands for a number or a boolean. */
function has(claim: unknown, value: string): boolean {
  return [claim].flat().some((item) => item === value || (typeof item !== 'object' && JSON.stringify(item) === value));
}

function checkAudience(claims: JWTPayload, { audience, audienceClaim }: OidcSettings): void {
  // An API has one name, which may have a comma in it. Any other claim names the client, and there may be several.
  const accepted = audienceClaim === 'aud' ? [audience] : audience.split(/[\s,]+/).filter(Boolean);
  const claim = claimAt(claims, audienceClaim);
  if (accepted.some((value) => has(claim, value))) return;
  throw badClaim(audienceClaim, claim, `"${accepted.join('" or "')}" (SESSIONLOG_JWT_AUDIENCE)`);
}

function check(claims: JWTPayload, { name, value, negated }: RequiredClaim): void {
  const claim = claimAt(claims, name);
  if (value === undefined ? claim != null : has(claim, value) !== negated) return;
  const expected = value === undefined ? 'there' : `${negated ? 'anything but ' : ''}"${value}"`;
  throw badClaim(name, claim, `${expected} (SESSIONLOG_JWT_REQUIRED_CLAIMS)`);
}

function tenantAt(claims: JWTPayload, path: string): string {
  const claim = claimAt(claims, path);
  const only: unknown = Array.isArray(claim) && claim.length === 1 ? claim[0] : claim;
  // A larger number has been rounded, and so may be another tenant's.
  const tenant = Number.isSafeInteger(only) ? String(only) : only;
  if (isName(tenant)) return tenant;
  const expected = `${NAME_RULE}, a whole number below 2^53, or a list of one such`;
  throw badClaim(path, claim, `${expected} (SESSIONLOG_JWT_TENANT_CLAIM)`);
}

function scopesOf(claims: JWTPayload, { scopeClaim, scopeMap, defaultScopes }: OidcSettings): Scope[] {
  const named = wordsAt(claims, scopeClaim);
  const mapped = (scopeMap ?? UNDER_THEIR_OWN_NAMES)
    .filter(([theirs]) => named.includes(theirs))
    .map(([, ours]) => ours);
  return SCOPES.filter((scope) => mapped.includes(scope) || defaultScopes.includes(scope));
}
