import { z } from 'zod';
import { type OidcSettings, type RequiredClaim, SCOPES } from '#auth';
import { isName } from '#domain';
import { bad, type Given, urls, whole } from './shapes';

const KEEP_KEYS_SECONDS = 6 * 3600;

/** Such as `a=read b=admin`, which would otherwise pass for one item that nothing matches. */
const LACKS_A_COMMA = /=\s*\S+[\s;]+\S+\s*=/;

/** Items with commas. `read` gives null for a malformed one. */
function listOf<Item>(expected: string, read: (item: string) => Item | null, separator: string | RegExp = ',') {
  return z.string().transform((text, context) => {
    const items = text.split(separator).flatMap((item) => item.trim() || []);
    const malformed = items.length === 0 ? text : items.find((item) => read(item) === null);
    if (malformed !== undefined) context.addIssue(`${expected}, not "${malformed}"`);
    return items.map(read).filter((item) => item !== null);
  });
}

function readMapping(item: string) {
  if (LACKS_A_COMMA.test(item)) return null;
  const [, theirs, name] = /^(.+?)\s*=\s*(\w+)$/.exec(item) ?? [];
  const ours = SCOPES.find((scope) => scope === name);
  return theirs && ours ? ([theirs, ours] as const) : null;
}

function readRequiredClaim(item: string): RequiredClaim | null {
  // With quotes, `name!="value"` would hold for every token.
  if (LACKS_A_COMMA.test(item) || /["']/.test(item)) return null;
  const [, name, not, value] = /^([^\s!=]+)(?:\s*(!?)=\s*([^=].*))?$/.exec(item) ?? [];
  return name ? { name, value, negated: not === '!' } : null;
}

const readDefaultScope = (item: string) => (item === 'read' || item === 'write' ? item : null);

const withProviderOnly = {
  JWKS_KEEP_SECONDS: whole(120, 30 * 86_400).optional(),
  JWT_AUDIENCE_CLAIM: z.string().optional(),
  JWT_REQUIRED_CLAIMS: listOf(
    'a list of name, name=value or name!=value, with commas and without quotes',
    readRequiredClaim,
  ).optional(),
  JWT_TENANT: z.string().refine(isName, '1 to 255 characters without control characters').optional(),
  JWT_PRINCIPAL_CLAIM: z.string().optional(),
  JWT_ID_CLAIM: z.string().optional(),
  JWT_SCOPE_MAP: listOf(
    `a list of theirs=ours with commas, ours being one of ${SCOPES.join(', ')}`,
    readMapping,
  ).optional(),
  JWT_DEFAULT_SCOPES: listOf('read, write or both', readDefaultScope, /[\s,]/).optional(),
};

export const identityVariables = {
  JWKS_URL: urls(['https', 'http']).optional(),
  JWT_ISSUER: z.string().optional(),
  JWT_AUDIENCE: z.string().optional(),
  JWT_TENANT_CLAIM: z.string().optional(),
  JWT_SCOPE_CLAIM: z.string().default('scope'),
  ...withProviderOnly,
};

export function oidcOf(set: Given<typeof identityVariables>): OidcSettings | null {
  const { JWKS_URL: jwksUrl, JWT_ISSUER: issuer, JWT_AUDIENCE: audience } = set;
  if (!jwksUrl) {
    const given = ['JWT_ISSUER', 'JWT_AUDIENCE', ...Object.keys(withProviderOnly)].find(
      (name) => set[name as keyof typeof set] !== undefined,
    );
    if (given) throw bad('JWKS_URL', `set when SESSIONLOG_${given} is`);
    return null;
  }
  if (!issuer) throw bad('JWT_ISSUER', 'set when SESSIONLOG_JWKS_URL is');
  if (!audience) throw bad('JWT_AUDIENCE', 'set when SESSIONLOG_JWKS_URL is');
  if (set.JWT_TENANT && set.JWT_TENANT_CLAIM) throw bad('JWT_TENANT_CLAIM', 'unset when SESSIONLOG_JWT_TENANT is set');
  return {
    jwksUrl,
    keepKeysSeconds: set.JWKS_KEEP_SECONDS ?? KEEP_KEYS_SECONDS,
    issuer,
    audience,
    audienceClaim: set.JWT_AUDIENCE_CLAIM ?? 'aud',
    requiredClaims: set.JWT_REQUIRED_CLAIMS ?? [],
    tenant: set.JWT_TENANT ?? null,
    tenantClaim: set.JWT_TENANT_CLAIM ?? 'tenant',
    principalClaim: set.JWT_PRINCIPAL_CLAIM ?? 'sub',
    idClaim: set.JWT_ID_CLAIM ?? 'jti',
    scopeClaim: set.JWT_SCOPE_CLAIM,
    scopeMap: set.JWT_SCOPE_MAP ?? null,
    defaultScopes: set.JWT_DEFAULT_SCOPES ?? [],
  };
}
