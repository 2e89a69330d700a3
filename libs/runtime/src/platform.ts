import { setTimeout as sleep } from 'node:timers/promises';
import {
  Authenticator,
  keyringFile,
  type KeyringSource,
  parseKeyring,
  RateLimiter,
  type Revocation,
  Revocations,
  TokenVerifier,
} from '#auth';
import { AuditTrail, Bucket, buckets, Bus, Log, Misconfigured, Policies, provision } from '#log';
import type { Logger } from './logger';
import type { Metrics } from './metrics';
import { required, type Settings } from './settings';

const FIRST_RETRY_MS = 100;
const MOST_RETRY_MS = 2000;

/** What the services of one process share: one connection to NATS, and all that needs no more than that. */
export class Platform {
  private constructor(
    readonly settings: Settings,
    readonly logger: Logger,
    readonly metrics: Metrics,
    readonly keyring: KeyringSource,
    readonly bus: Bus,
    readonly log: Log,
    readonly policies: Policies,
    readonly authenticator: Authenticator,
    readonly audit: AuditTrail,
  ) {}

  static async open(settings: Settings, logger: Logger, metrics: Metrics, signal?: AbortSignal): Promise<Platform> {
    const keyring = openKeyring(settings, logger);
    const url = required(settings.natsUrl, 'SESSIONLOG_NATS_URL');
    return waitFor('NATS', logger, signal, async () => {
      const bus = await Bus.connect(url, 'sessionlog', logger);
      try {
        const log = new Log(bus, await provision(bus, settings.log), settings.log.replicas);
        const policies = new Policies(bus, settings.messageTtlDays);
        const revoked = new Bucket<Revocation>(bus, buckets.revocations, (entry) => Number.isFinite(entry.atSeconds));
        const authenticator = new Authenticator(
          new TokenVerifier(keyring, settings.oidc),
          new Revocations(revoked),
          new RateLimiter(settings.rateLimit),
        );
        return new Platform(settings, logger, metrics, keyring, bus, log, policies, authenticator, new AuditTrail(bus));
      } catch (error) {
        await bus.close();
        throw error;
      }
    });
  }
}

/** Tries until it works, unless the fault is in the settings. */
export async function waitFor<T>(
  dependency: string,
  logger: Logger,
  signal: AbortSignal | undefined,
  attempt: () => Promise<T>,
): Promise<T> {
  for (let pauseMs = FIRST_RETRY_MS; ; pauseMs = Math.min(2 * pauseMs, MOST_RETRY_MS)) {
    signal?.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof Misconfigured) throw error;
      if (pauseMs > FIRST_RETRY_MS) logger.warn({ err: error }, `Waiting for ${dependency}`);
    }
    await sleep(pauseMs, undefined, { signal });
  }
}

function openKeyring(settings: Settings, logger: Logger): KeyringSource {
  const source = required(settings.keys, 'SESSIONLOG_KEYS_FILE');
  try {
    if ('file' in source)
      return keyringFile(source.file, (err) => logger.error({ err }, 'The keys cannot be read again'));
    const keyring = parseKeyring(source.json);
    return () => keyring;
  } catch (cause) {
    const name = 'file' in source ? 'SESSIONLOG_KEYS_FILE' : 'SESSIONLOG_KEYS';
    throw new Misconfigured(`${name} cannot be used. ${(cause as Error).message}`, { cause });
  }
}
