import { existsSync } from 'node:fs';
import type { OidcSettings } from '#auth';
import { limits } from '#domain';
import { type LogSettings, Misconfigured, type RoomSettings } from '#log';

export interface Settings {
  /** Null where the variable is not set. Only what needs one complains. */
  readonly natsUrl: string | null;
  readonly databaseUrl: string | null;
  readonly keys: { readonly file: string } | { readonly json: string } | null;
  readonly host: string;
  readonly port: number;
  readonly metricsPort: number | null;
  readonly log: LogSettings & RoomSettings;
  readonly logLevel: string;
  readonly messageTtlDays: number | null;
  readonly auditTtlDays: number;
  readonly sweepSeconds: number;
  readonly scrubSeconds: number;
  readonly oidc: OidcSettings | null;
  readonly corsOrigins: readonly string[];
  readonly rateLimit: number;
  readonly maxStreams: number;
  readonly maxTenantStreams: number;
  readonly tenantMaxBytes: number | null;
}

type Environment = Readonly<Record<string, string | undefined>>;

const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'];
const MIB = 1024 * 1024;

/** Reads every setting once. A malformed one stops the start: no default ever stands in for a typo. */
export function readSettings(env: Environment): Settings {
  const text = (name: string) => env[`SESSIONLOG_${name}`]?.trim() || null;
  const bad = (name: string, expected: string) => new Misconfigured(`SESSIONLOG_${name} must be ${expected}.`);

  function checked(name: string, expected: string, accepts: (value: string) => boolean): string | null {
    const value = text(name);
    if (value !== null && !accepts(value)) throw bad(name, expected);
    return value;
  }
  function number(name: string, expected: string, shape: RegExp, least: number, most: number): number | null {
    const inRange = (value: string) => shape.test(value) && Number(value) >= least && Number(value) <= most;
    const value = checked(name, `${expected}, not "${text(name)}"`, inRange);
    return value === null ? null : Number(value);
  }
  const whole = (name: string, least: number, most: number) =>
    number(name, `a whole number from ${least} to ${most}`, /^\d+$/, least, most);
  const positive = (name: string, most: number) =>
    number(name, `a number above 0, up to ${most}`, /^\d*\.?\d+(e-?\d+)?$/, Number.MIN_VALUE, most);
  // A URL may hold a password, so the message never repeats it.
  const urls = (name: string, ...schemes: string[]) =>
    checked(name, `a ${schemes.map((scheme) => `${scheme}://`).join(' or ')} URL`, (value) =>
      (name === 'NATS_URL' ? value.split(',') : [value]).every((url) =>
        schemes.some((scheme) => url.trim().startsWith(`${scheme}://`) && (URL.canParse(url) || url.includes('@/'))),
      ),
    );

  function oidc(): OidcSettings | null {
    const [jwksUrl, issuer, audience] = [urls('JWKS_URL', 'https', 'http'), text('JWT_ISSUER'), text('JWT_AUDIENCE')];
    if (!jwksUrl && !issuer && !audience) return null;
    if (!jwksUrl) throw bad('JWKS_URL', 'set when an issuer or an audience is');
    if (!issuer) throw bad('JWT_ISSUER', 'set when SESSIONLOG_JWKS_URL is');
    if (!audience) throw bad('JWT_AUDIENCE', 'set when SESSIONLOG_JWKS_URL is');
    const claims = {
      tenantClaim: text('JWT_TENANT_CLAIM') ?? 'tenant',
      scopeClaim: text('JWT_SCOPE_CLAIM') ?? 'scope',
    };
    return { jwksUrl, issuer, audience, ...claims };
  }

  const [keysFile, keysJson] = [text('KEYS_FILE'), text('KEYS')];
  const corsOrigins =
    text('CORS_ORIGINS')
      ?.split(/[\s,]+/)
      .filter(Boolean) ?? [];
  if (!corsOrigins.every((origin) => origin === '*' || /^[a-z][\w+.-]*:\/\/[^/]+$/.test(origin))) {
    throw bad('CORS_ORIGINS', 'a comma-separated list of origins without a path, such as https://app.example.com');
  }

  const maxStreams = whole('MAX_STREAMS', 1, 1_000_000) ?? 1000;

  return {
    natsUrl: urls('NATS_URL', 'nats', 'tls'),
    databaseUrl: urls('DATABASE_URL', 'postgres', 'postgresql'),
    keys: keysFile ? { file: keysFile } : keysJson ? { json: keysJson } : null,
    host: text('HOST') ?? '127.0.0.1',
    port: whole('PORT', 0, 65_535) ?? 7400,
    metricsPort: whole('METRICS_PORT', 0, 65_535),
    log: {
      shards: whole('SHARDS', 1, 64),
      replicas: whole('REPLICAS', 1, 5) ?? 1,
      maxBytes: whole('LOG_MAX_BYTES', MIB, Number.MAX_SAFE_INTEGER),
      diskPath: checked('DISK_PATH', 'a folder that exists', existsSync),
    },
    logLevel: checked('LOG_LEVEL', `one of ${LOG_LEVELS.join(', ')}`, (level) => LOG_LEVELS.includes(level)) ?? 'info',
    messageTtlDays: positive('MESSAGE_TTL_DAYS', limits.durationDays),
    auditTtlDays: positive('AUDIT_TTL_DAYS', 36_500) ?? 400,
    sweepSeconds: positive('SWEEP_SECONDS', 1_000_000) ?? 60,
    scrubSeconds: positive('SCRUB_SECONDS', 1_000_000) ?? 60,
    oidc: oidc(),
    corsOrigins,
    rateLimit: whole('RATE_LIMIT', 1, 1_000_000_000) ?? 10_000,
    maxStreams,
    maxTenantStreams: whole('TENANT_MAX_STREAMS', 2, 100_000_000) ?? Math.max(20_000, 2 * maxStreams),
    tenantMaxBytes: whole('TENANT_MAX_BYTES', 1, Number.MAX_SAFE_INTEGER),
  };
}

export function required<T>(value: T | null, name: string): T {
  if (value === null) throw new Misconfigured(`${name} is not set.`);
  return value;
}
