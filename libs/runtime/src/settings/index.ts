import { existsSync } from 'node:fs';
import { z } from 'zod';
import type { AuthSettings } from '#auth';
import type { BlobSettings } from '#blobs';
import { type BrokerSettings, MOST_SHARDS } from '#broker';
import { limits } from '#domain';
import type { GovernanceSettings } from '#governance';
import type { DatabaseSettings } from '#projections';
import { identityVariables, oidcOf } from './identity';
import { natsOf, natsVariables } from './nats';
import { postgresOf, postgresVariables } from './postgres';
import { s3Of, s3Variables } from './s3';
import { bad, orNull, positive, whole } from './shapes';

const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
const MIB = 1024 * 1024;

const origins = z
  .string()
  .transform((text) => text.split(/[\s,]+/).filter(Boolean))
  .refine(
    (list) => list.every((origin) => origin === '*' || /^[a-z][\w+.-]*:\/\/[^/]+$/.test(origin)),
    'a comma-separated list of origins without a path, such as https://app.example.com',
  );

/** Each is named `SESSIONLOG_<name>`. A message ends the sentence "… must be". */
const variables = z.object({
  ...natsVariables,
  ...postgresVariables,
  ...identityVariables,
  ...s3Variables,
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
  LOG_LEVEL: z.enum(LOG_LEVELS, `one of ${LOG_LEVELS.join(', ')}`).default('info'),
  MESSAGE_TTL_DAYS: orNull(positive(limits.durationDays)),
  AUDIT_TTL_DAYS: positive(36_500).default(400),
  FEED_TTL_DAYS: positive(36_500).default(7),
  SWEEP_SECONDS: positive(1_000_000).default(60),
  SCRUB_SECONDS: positive(1_000_000).default(60),
  CORS_ORIGINS: origins.default([]),
  RATE_LIMIT: whole(1, 1_000_000_000).default(10_000),
  MAX_STREAMS: whole(1, 1_000_000).default(1000),
  TENANT_MAX_STREAMS: whole(2, 100_000_000).optional(),
  TENANT_MAX_BYTES: orNull(whole(1, Number.MAX_SAFE_INTEGER)),
});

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
    ...natsOf(set),
    ...postgresOf(set),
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
