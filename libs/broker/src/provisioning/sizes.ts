import type { StreamConfig } from 'nats';
import type { BrokerSettings } from '../host';
import { shardSizeOf } from '../shard-size';
import { isLogStream } from '../subjects';
import type { Account } from './account';
import type { StreamSpec } from './streams';

/** A stream that we need, and what NATS has of it. */
export interface Found extends StreamSpec {
  readonly existing: {
    readonly config: Pick<StreamConfig, 'max_bytes' | 'metadata' | 'num_replicas'>;
    readonly state: { readonly bytes: number };
  } | null;
}

/** Each stream's `max_bytes`, by its name. */
export type Sizes = ReadonlyMap<string, number>;

export type SizeSettings = Pick<BrokerSettings, 'natsMaxBytes' | 'shardMaxBytes' | 'replicas' | 'draftsMaxBytes'>;

const MIB = 2 ** 20;
/** Where neither the account nor a setting gives a figure. */
const DEFAULT_TOTAL_BYTES = 4096 * MIB;
/** With this, a shard takes the largest append, beside its reserve. */
const LEAST_TOTAL_BYTES = 32 * MIB;
const LEAST_TOTAL_PER_SHARD_BYTES = 16 * MIB;
/** The rest stays free, so that a stream at its very size can grow for an erasure or a revocation. */
const RESERVED_SHARE = 0.95;
const SHARE_OF_STREAM_LIMIT = 0.9;
/** A stream that gets its first size must hold what it has, and its reserve. */
const HEADROOM = 1.15;

export const totalOf = (sizes: Sizes) => [...sizes.values()].reduce((sum, size) => sum + size, 0);

/** What the account has for one replica of our streams. */
export function storageFor({ limits, others, weight }: Account): number {
  return limits.max_storage < 0 ? Infinity : Math.floor((limits.max_storage - others.storageBytes) / weight);
}

/** For an account that lets a stream go without a size: only the shards have one, if the settings give it. */
export function shardSizes(streams: readonly Found[], { shardMaxBytes }: SizeSettings): Sizes {
  const shards = streams.filter(({ name }) => isLogStream(name));
  return new Map(shardMaxBytes === null ? [] : shards.map(({ name }) => [name, shardMaxBytes]));
}

/**
 * Gives every stream its share of the storage. None shrinks, and one that has a size grows only by a setting. What such
 * streams take beyond their shares, the others get less. If not even the least sizes fit, those are the answer.
 */
export function divideStorage(streams: readonly Found[], account: Account, settings: SizeSettings): Sizes {
  const { storage_max_stream_bytes: streamLimit } = account.limits;
  const mostBytes = streamLimit > 0 ? streamLimit * SHARE_OF_STREAM_LIMIT : Infinity;
  const sizesAt = (whole: number): Sizes =>
    new Map(
      streams.map((stream) => [stream.name, sizeOf(stream, Math.min(stream.share * whole, mostBytes), settings)]),
    );

  const shards = streams.filter(({ name }) => isLogStream(name)).length;
  const least = Math.max(LEAST_TOTAL_BYTES, shards * LEAST_TOTAL_PER_SHARD_BYTES);
  const total = settings.natsMaxBytes ?? storageFor(account);
  if (total === Infinity) return sizesAt(Math.max(least, DEFAULT_TOTAL_BYTES));

  let [fits, tooMuch] = [least, total + 1];
  while (tooMuch - fits > 1) {
    const whole = Math.floor((fits + tooMuch) / 2);
    if (totalOf(sizesAt(whole)) <= total * RESERVED_SHARE) fits = whole;
    else tooMuch = whole;
  }
  return sizesAt(fits);
}

function sizeOf({ name, existing }: Found, shareBytes: number, settings: SizeSettings): number {
  const current = existing?.config.max_bytes ?? -1;
  const held = current > 0 ? 0 : Math.ceil((existing?.state.bytes ?? 0) * HEADROOM);
  if (isLogStream(name) && settings.shardMaxBytes !== null) return Math.max(settings.shardMaxBytes, held);
  const given = existing ? shardSizeOf(existing.config) : -1;
  return Math.max(given, held, given > 0 && settings.natsMaxBytes === null ? 0 : Math.floor(shareBytes));
}
