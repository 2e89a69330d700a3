import { isLogStream } from '../subjects';
import { type Account, inMib } from './account';
import { type Found, type Sizes, type SizeSettings, storageFor, totalOf } from './sizes';

/** On one shard: three projectors, a deletion and a backup. */
const CONSUMERS_PER_STREAM = 5;
/** The largest append, beside a shard's reserve. */
const LEAST_STREAM_LIMIT_BYTES = 9 * 2 ** 20;

const needed = (bytes: number) => inMib(bytes, Math.ceil);
const beside = (others: string | 0) => (others ? `, of which other streams have ${others}` : '');
const forReplicas = ({ weight }: Account) => (weight > 1 ? ` for ${weight} replicas` : '');

/**
 * A sentence for each of the account's limits that is too small. `reserved` are the sizes that NATS is to enforce.
 * Streams that are there as they should be need nothing, so a deployment opens also after its limits were lowered.
 */
export function shortfalls(streams: readonly Found[], reserved: Sizes, account: Account, settings: SizeSettings) {
  const changing = streams.filter(({ name, existing }) => {
    if (!existing) return true;
    const { max_bytes, num_replicas } = existing.config;
    const size = reserved.get(name);
    return size !== undefined && (max_bytes <= 0 || size > max_bytes || num_replicas < settings.replicas);
  });
  const { accountName, most } = account.consumers;
  return [
    most > 0 &&
      most < CONSUMERS_PER_STREAM &&
      `${accountName} allows ${most} consumers on a stream (max_consumers). sessionlog needs ${CONSUMERS_PER_STREAM}.`,
    streams.some(({ existing }) => !existing) && tooFewStreams(streams, account),
    changing.length > 0 && tooLittleStorage(reserved, account, settings),
    tooSmallStreams(changing, reserved, account, settings),
  ].filter((sentence) => sentence !== false);
}

/** Drafts get their stream at their first use, and all else works without them. */
export function draftsShortfall(account: Account, { draftsMaxBytes }: SizeSettings): string | false {
  const { name, limits, others, weight } = account;
  const advice = 'Raise that limit, or lower SESSIONLOG_DRAFTS_MAX_BYTES.';
  if (limits.max_memory >= 0 && others.memoryBytes + draftsMaxBytes * weight > limits.max_memory) {
    const has = `${inMib(limits.max_memory)} of memory (max_memory)${beside(others.memoryBytes && inMib(others.memoryBytes))}`;
    return `${name} has ${has}. Drafts need ${needed(draftsMaxBytes * weight)}${forReplicas(account)}. ${advice}`;
  }
  if (limits.memory_max_stream_bytes <= 0 || draftsMaxBytes <= limits.memory_max_stream_bytes) return false;
  const allows = `${inMib(limits.memory_max_stream_bytes)} for a stream in memory (memory_max_stream_bytes)`;
  return `${name} allows ${allows}. Drafts need ${needed(draftsMaxBytes)}. ${advice}`;
}

function tooFewStreams(streams: readonly Found[], { name, limits, others }: Account): string | false {
  const [count, shards] = [streams.length + 1, streams.filter((stream) => isLogStream(stream.name)).length];
  if (limits.max_streams <= 0 || others.streams + count <= limits.max_streams) return false;
  const strangers = others.streams > 0 ? `, and has ${others.streams} of other applications` : '';
  return (
    `${name} allows ${limits.max_streams} streams (max_streams)${strangers}. ` +
    `sessionlog needs ${count}: ${count - shards}, and one for each shard.`
  );
}

function tooLittleStorage(reserved: Sizes, account: Account, settings: SizeSettings): string | false {
  const { name, limits, others, weight } = account;
  const { natsMaxBytes, shardMaxBytes } = settings;
  const total = totalOf(reserved);
  const orLower = shardMaxBytes === null ? '' : ', or lower SESSIONLOG_LOG_MAX_BYTES';
  if (natsMaxBytes !== null && total > natsMaxBytes)
    return `SESSIONLOG_NATS_MAX_BYTES is ${inMib(natsMaxBytes)}. The streams need ${needed(total)}. Raise it${orLower}.`;

  const wanted = Math.max(natsMaxBytes ?? total, 2 ** 20);
  if (wanted <= storageFor(account)) return false;
  const has = `${inMib(limits.max_storage)} of storage (max_file)${beside(others.storageBytes && inMib(others.storageBytes))}`;
  const advice = natsMaxBytes === null ? orLower : ', or lower SESSIONLOG_NATS_MAX_BYTES';
  return `${name} has ${has}. sessionlog needs ${needed(wanted * weight)}${forReplicas(account)}. Raise that limit${advice}.`;
}

function tooSmallStreams(changing: readonly Found[], reserved: Sizes, account: Account, settings: SizeSettings) {
  const limit = account.limits.storage_max_stream_bytes;
  const needs = changing.flatMap(({ name }) => {
    const size = reserved.get(name);
    const isShare = isLogStream(name) && settings.shardMaxBytes === null;
    return size === undefined ? [] : [{ name, bytes: Math.max(size, isShare ? LEAST_STREAM_LIMIT_BYTES : 0) }];
  });
  const [largest] = needs.sort((one, other) => other.bytes - one.bytes);
  if (limit <= 0 || !largest || largest.bytes <= limit) return false;
  const advice = largest.bytes === settings.shardMaxBytes ? ', or lower SESSIONLOG_LOG_MAX_BYTES' : '';
  return (
    `${account.name} allows ${inMib(limit)} for a stream (disk_max_stream_bytes). ` +
    `${largest.name} needs ${needed(largest.bytes)}. Raise that limit${advice}.`
  );
}
