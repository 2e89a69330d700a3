import { setTimeout as sleep } from 'node:timers/promises';
import {
  Authenticator,
  keyringFile,
  type KeyringSource,
  parseKeyring,
  RateLimiter,
  Revocations,
  TokenVerifier,
} from '#auth';
import { AuditTrail, Bus, type Log, Misconfigured, type Policies, provision, readLayout, type Room } from '#log';
import { type BrokerSide, brokerSide } from './broker-side';
import type { Logger } from './logger';
import type { Metrics } from './metrics';
import { required, type Settings } from './settings';
import { RequestShares } from './transport/request-shares';

const FIRST_RETRY_MS = 100;
const MOST_RETRY_MS = 2000;

/** What the services of one process share: one connection to NATS, and all that needs no more than that. */
export class Platform {
  readonly log: Log;
  readonly policies: Policies;
  readonly room: Room;
  readonly audit: AuditTrail;
  readonly requestShares = new RequestShares();

  private constructor(
    readonly settings: Settings,
    readonly logger: Logger,
    readonly metrics: Metrics,
    readonly keyring: KeyringSource,
    readonly bus: Bus,
    readonly broker: BrokerSide,
    readonly authenticator: Authenticator,
  ) {
    ({ log: this.log, policies: this.policies, room: this.room } = broker);
    this.audit = new AuditTrail(bus, this.room);
  }

  static async open(settings: Settings, logger: Logger, metrics: Metrics, signal?: AbortSignal): Promise<Platform> {
    const keyring = openKeyring(settings, logger);
    const url = required(settings.natsUrl, 'SESSIONLOG_NATS_URL');
    return waitFor('NATS', logger, signal, async () => {
      const bus = await Bus.connect(url, 'sessionlog', logger);
      try {
        const broker = brokerSide(bus, settings);
        broker.log.open((await provision(bus, settings.log, null)) ?? 0);
        const authenticator = new Authenticator(
          new TokenVerifier(keyring, settings.oidc),
          new Revocations(broker.revoked),
          new RateLimiter(settings.rateLimit),
        );
        return new Platform(settings, logger, metrics, keyring, bus, broker, authenticator);
      } catch (error) {
        await bus.close();
        throw error;
      }
    });
  }

  /** The gateway may start on an empty NATS, before a service that can ask Postgres has laid out the log. */
  async learnShards(): Promise<void> {
    if (this.log.streams.length === 0) this.log.open((await readLayout(this.bus)).layout?.shards ?? 0);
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
