import { z } from 'zod';
import type { OidcSettings } from '#auth';
import { bad, type Given, urls } from './shapes';

export const identityVariables = {
  JWKS_URL: urls(['https', 'http']).optional(),
  JWT_ISSUER: z.string().optional(),
  JWT_AUDIENCE: z.string().optional(),
  JWT_TENANT_CLAIM: z.string().default('tenant'),
  JWT_SCOPE_CLAIM: z.string().default('scope'),
};

export function oidcOf(set: Given<typeof identityVariables>): OidcSettings | null {
  const { JWKS_URL: jwksUrl, JWT_ISSUER: issuer, JWT_AUDIENCE: audience } = set;
  if (!jwksUrl && !issuer && !audience) return null;
  if (!jwksUrl) throw bad('JWKS_URL', 'set when an issuer or an audience is');
  if (!issuer) throw bad('JWT_ISSUER', 'set when SESSIONLOG_JWKS_URL is');
  if (!audience) throw bad('JWT_AUDIENCE', 'set when SESSIONLOG_JWKS_URL is');
  return { jwksUrl, issuer, audience, tenantClaim: set.JWT_TENANT_CLAIM, scopeClaim: set.JWT_SCOPE_CLAIM };
}
