import { existsSync } from 'node:fs';
import { z } from 'zod';
import type { AuthSettings, OidcSettings } from '#auth';
import type { BlobSettings, S3Settings } from '#blobs';
import { type BrokerSettings, MOST_SHARDS } from '#broker';
import { limits, Misconfigured } from '#domain';
import type { GovernanceSettings } from '#governance';
import type { DatabaseSettings } from '#projections';

const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
const MIB = 1024 * 1024;

function number(expected: string, shape: RegExp, least: number, most: number) {
  const accepts = (text: string) => shape.test(text) && Number(text) >= least && Number(text) <= most;
  return z
    .string()
    .refine(accepts, { error: ({ input }) => `${expected}, not "${String(input)}"` })
    .transform(Number);
}

const whole = (least: number, most: number) => number(`a whole number from ${least} to ${most}`, /^\d+$/, least, most);

const positive = (most: number) =>
  number(`a number above 0, up to ${most}`, /^\d*\.?\d+(e-?\d+)?$/, Number.MIN_VALUE, most);

/** A URL may hold a password, so the message never repeats it. */
function urls(schemes: string[], split = (text: string) => [text]) {
  const accepts = (url: string) =>
    schemes.some((scheme) => url.trim().startsWith(`${scheme}://`)) && (URL.canParse(url) || url.includes('@/'));
  const expected = `a ${schemes.map((scheme) => `${scheme}://`).join(' or ')} URL`;
  return z.string().refine((text) => split(text).every(accepts), expected);
}

const origins = z
  .string()
  .transform((text) => text.split(/[\s,]+/).filter(Boolean))
  .refine(
    (list) => list.every((origin) => origin === '*' || /^[a-z][\w+.-]*:\/\/[^/]+$/.test(origin)),
    'a comma-separated list of origins without a path, such as https://app.example.com',
  );

const orNull = <Value>(shape: z.ZodType<Value>) => shape.nullable().default(null);

/** Each is named `SESSIONLOG_<name>`. A message ends the sentence "… must be". */
const variables = z.object({
  NATS_URL: orNull(urls(['nats', 'tls'], (text) => text.split(','))),
  DATABASE_URL: orNull(urls(['postgres', 'postgresql'])),
  KEYS_FILE: z.string().optional(),
  KEYS: z.string().optional(),
  HOST: z.string().default('127.0.0.1'),
  PORT: whole(0, 65_535).default(7400),
  METRICS_PORT: orNull(whole(0, 65_535)),
  SHARDS: orNull(whole(1, MOST_SHARDS)),
  REPLICAS: whole(1, 5).default(1),
  LOG_MAX_BYTES: orNull(whole(MIB, Number.MAX_SAFE_INTEGER)),
  DRAFTS_MAX_BYTES: whole(MIB, Number.MAX_SAFE_INTEGER).default(256 * MIB),
  DRAFT_TTL_SECONDS: positive(86_400).default(300),
  DISK_PATH: orNull(z.string().refine(existsSync, 'a folder that exists')),
  S3_BUCKET: z
    .string()
    .regex(/^[\w.-]+$/, "a bucket's name, without s3:// or a path")
    .optional(),
  S3_PREFIX: z
    .string()
    .regex(/^[\w.-]+(\/[\w.-]+)*\/?$/, 'a path such as sessionlog/production')
    .optional(),
  S3_ENDPOINT: urls(['https', 'http']).optional(),
  S3_REGION: z.string().default('us-east-1'),
  S3_ACCESS_KEY_ID: z.string().optional(),
  S3_SECRET_ACCESS_KEY: z.string().optional(),
  LOG_LEVEL: z.enum(LOG_LEVELS, `one of ${LOG_LEVELS.join(', ')}`).default('info'),
  MESSAGE_TTL_DAYS: orNull(positive(limits.durationDays)),
  AUDIT_TTL_DAYS: positive(36_500).default(400),
  FEED_TTL_DAYS: positive(36_500).default(7),
  SWEEP_SECONDS: positive(1_000_000).default(60),
  SCRUB_SECONDS: positive(1_000_000).default(60),
  JWKS_URL: urls(['https', 'http']).optional(),
  JWT_ISSUER: z.string().optional(),
  JWT_AUDIENCE: z.string().optional(),
  JWT_TENANT_CLAIM: z.string().default('tenant'),
  JWT_SCOPE_CLAIM: z.string().default('scope'),
  CORS_ORIGINS: origins.default([]),
  RATE_LIMIT: whole(1, 1_000_000_000).default(10_000),
  MAX_STREAMS: whole(1, 1_000_000).default(1000),
  TENANT_MAX_STREAMS: whole(2, 100_000_000).optional(),
  TENANT_MAX_BYTES: orNull(whole(1, Number.MAX_SAFE_INTEGER)),
});

const bad = (name: unknown, expected: unknown) =>
  new Misconfigured(`SESSIONLOG_${String(name)} must be ${String(expected)}.`);

/** What the services themselves go by. Each library has a class like this for its own. */
export abstract class ServiceSettings {
  abstract readonly host: string;
  abstract readonly port: number;
  abstract readonly metricsPort: number | null;
  abstract readonly logLevel: string;
  abstract readonly sweepSeconds: number;
  abstract readonly scrubSeconds: number;
  abstract readonly draftTtlSeconds: number;
  abstract readonly corsOrigins: readonly string[];
  abstract readonly rateLimit: number;
  abstract readonly maxStreams: number;
  abstract readonly maxTenantStreams: number;
}

export type Settings = ServiceSettings &
  BrokerSettings &
  DatabaseSettings &
  AuthSettings &
  GovernanceSettings &
  BlobSettings;

/** Reads every setting once. A malformed one stops the start: no default ever stands in for a typo. */
export function readSettings(env: Readonly<Record<string, string | undefined>>): Settings {
  const given = Object.keys(variables.shape).map((name) => [name, env[`SESSIONLOG_${name}`]?.trim() || undefined]);
  const { data: set, error } = variables.safeParse(Object.fromEntries(given));
  if (!set) throw bad(error.issues[0]?.path[0], error.issues[0]?.message);

  return {
    natsUrl: set.NATS_URL,
    databaseUrl: set.DATABASE_URL,
    keys: set.KEYS_FILE ? { file: set.KEYS_FILE } : set.KEYS ? { json: set.KEYS } : null,
    host: set.HOST,
    port: set.PORT,
    metricsPort: set.METRICS_PORT,
    shards: set.SHARDS,
    replicas: set.REPLICAS,
    shardMaxBytes: set.LOG_MAX_BYTES,
    draftsMaxBytes: set.DRAFTS_MAX_BYTES,
    draftTtlSeconds: set.DRAFT_TTL_SECONDS,
    diskPath: set.DISK_PATH,
    s3: s3Of(set),
    logLevel: set.LOG_LEVEL,
    messageTtlDays: set.MESSAGE_TTL_DAYS,
    auditTtlDays: set.AUDIT_TTL_DAYS,
    feedTtlDays: set.FEED_TTL_DAYS,
    sweepSeconds: set.SWEEP_SECONDS,
    scrubSeconds: set.SCRUB_SECONDS,
    oidc: oidcOf(set),
    corsOrigins: set.CORS_ORIGINS,
    rateLimit: set.RATE_LIMIT,
    maxStreams: set.MAX_STREAMS,
    maxTenantStreams: set.TENANT_MAX_STREAMS ?? Math.max(20_000, 2 * set.MAX_STREAMS),
    tenantMaxBytes: set.TENANT_MAX_BYTES,
  };
}

function s3Of(set: z.output<typeof variables>): S3Settings | null {
  const { S3_BUCKET: bucket, S3_PREFIX: prefix, S3_ENDPOINT: endpoint = null, S3_REGION: region } = set;
  const { S3_ACCESS_KEY_ID: accessKeyId, S3_SECRET_ACCESS_KEY: secretAccessKey } = set;
  if (!bucket && !prefix && !endpoint && !accessKeyId && !secretAccessKey) return null;
  if (!bucket) throw bad('S3_BUCKET', 'set when another of the S3 settings is');
  if (accessKeyId && !secretAccessKey) throw bad('S3_SECRET_ACCESS_KEY', 'set when SESSIONLOG_S3_ACCESS_KEY_ID is');
  if (secretAccessKey && !accessKeyId) throw bad('S3_ACCESS_KEY_ID', 'set when SESSIONLOG_S3_SECRET_ACCESS_KEY is');
  const credentials = accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey } : null;
  return { bucket, prefix: prefix?.replace(/\/?$/, '/') ?? '', endpoint, region, credentials };
}

function oidcOf(set: z.output<typeof variables>): OidcSettings | null {
  const { JWKS_URL: jwksUrl, JWT_ISSUER: issuer, JWT_AUDIENCE: audience } = set;
  if (!jwksUrl && !issuer && !audience) return null;
  if (!jwksUrl) throw bad('JWKS_URL', 'set when an issuer or an audience is');
  if (!issuer) throw bad('JWT_ISSUER', 'set when SESSIONLOG_JWKS_URL is');
  if (!audience) throw bad('JWT_AUDIENCE', 'set when SESSIONLOG_JWKS_URL is');
  return { jwksUrl, issuer, audience, tenantClaim: set.JWT_TENANT_CLAIM, scopeClaim: set.JWT_SCOPE_CLAIM };
}
