import { type AccountLimits, type JetStreamAccountStats, type JetStreamManager, StorageType } from 'nats';
import { Misconfigured } from '#domain';

type Usage = Pick<JetStreamAccountStats, 'limits' | 'streams'>;

/** The limits that apply to our streams, and what other applications in the account take of them. */
export interface Account {
  /** For messages. */
  readonly name: string;
  readonly limits: AccountLimits;
  /** How often a stream's bytes count: once for each replica, but once only in a tier. */
  readonly weight: number;
  /** Our consumers have one replica, and so may be in another tier than their streams. */
  readonly consumers: { readonly accountName: string; readonly most: number };
  readonly others: { readonly streams: number; readonly storageBytes: number; readonly memoryBytes: number };
}

const MIB = 2 ** 20;

export const inMib = (bytes: number, round = Math.floor) =>
  bytes > 0 && bytes < MIB ? `${bytes} bytes` : `${round(bytes / MIB)} MiB`;

export async function readAccount(
  manager: JetStreamManager,
  replicas: number,
  isOurs: (stream: string) => boolean,
): Promise<Account> {
  const stats = await manager.getAccountInfo();
  const tiers = stats.tiers as Record<string, Usage | undefined> | undefined;
  const tierOf = (count: number, neededFor: string) => {
    if (!tiers) return { name: "NATS's account", limits: stats.limits };
    const limits = tiers[`R${count}`]?.limits;
    if (limits) return { name: `The tier R${count} of NATS's account`, limits };
    throw new Misconfigured(
      `NATS's account has limits for ${Object.keys(tiers).join(' and ')}. It needs the tier R${count} ${neededFor}.`,
    );
  };
  const { name, limits } = tierOf(replicas, `while SESSIONLOG_REPLICAS is ${replicas}`);
  const ofConsumers = tierOf(1, 'too, for consumers');

  const others = { streams: 0, storageBytes: 0, memoryBytes: 0 };

  const isLimited = limits.max_streams > 0 || limits.max_storage > 0 || limits.max_memory > 0;
  for await (const stranger of isLimited ? manager.streams.names() : []) {
    const info = isOurs(stranger) ? null : await manager.streams.info(stranger).catch(() => null);
    if (!info || (tiers && info.config.num_replicas !== replicas)) continue;
    const { config, state } = info;
    const bytes = Math.max(config.max_bytes, state.bytes) * (tiers ? 1 : config.num_replicas);
    others.streams += 1;
    others[config.storage === StorageType.Memory ? 'memoryBytes' : 'storageBytes'] += bytes;
  }
  const consumers = { accountName: ofConsumers.name, most: ofConsumers.limits.max_consumers };
  return { name, limits, weight: tiers ? 1 : replicas, consumers, others };
}
