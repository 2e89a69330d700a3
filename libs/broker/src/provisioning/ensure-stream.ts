import { DiscardPolicy, type JetStreamManager, nanos, NatsError, StorageType, type StreamInfo } from 'nats';
import { Misconfigured, SECOND_MS } from '#domain';
import { mayResize, noteShardSize, shardSizeOf } from '../shard-size';
import { STREAM_NOT_FOUND, TOO_LITTLE_STORAGE } from '../stream';
import { isLogStream } from '../subjects';
import { inMib } from './account';
import type { StreamSpec } from './streams';

/** What is also applied to a stream that exists. */
export interface Shape {
  readonly replicas: number;
  /** Undefined leaves it as it is. */
  readonly size: number | undefined;
  /** False has a replicated shard's size only noted. */
  readonly reserves: boolean;
}

const NO_PLACEMENT = 10005;
const NOT_CLUSTERED = 10074;
/** Other processes may write between a look at a stream and the change of its size. */
const SHRINK_ONLY_BELOW_SHARE = 0.9;

export const hasCode = (error: unknown, code: number) =>
  error instanceof NatsError && error.api_error?.err_code === code;

export function infoOf(manager: JetStreamManager, name: string): Promise<StreamInfo | null> {
  return manager.streams.info(name).catch((error: unknown) => {
    if (hasCode(error, STREAM_NOT_FOUND)) return null;
    throw error;
  });
}

export async function ensureStream(manager: JetStreamManager, spec: Omit<StreamSpec, 'share'>, shape: Shape) {
  const existing = await infoOf(manager, spec.name);
  await (existing ? adjust(manager, existing, shape) : create(manager, spec, shape)).catch((error: unknown) => {
    throw explain(error, spec.name, shape);
  });
}

const isOnlyNoted = (name: string, { replicas, reserves }: Shape) => replicas > 1 && !reserves && isLogStream(name);

async function create(manager: JetStreamManager, { name, bucket, config }: Omit<StreamSpec, 'share'>, shape: Shape) {
  const { replicas, size } = shape;
  const sized = size && (isOnlyNoted(name, shape) ? noteShardSize(size, {}) : { max_bytes: size });
  const common = { storage: StorageType.File, discard: DiscardPolicy.New, duplicate_window: nanos(SECOND_MS) };
  // Without direct gets, every read of a bucket goes to the leader and none is stale.
  if (bucket) await manager.jetstream().views.kv(bucket, { history: 1, replicas, allow_direct: false, ...sized });
  else await manager.streams.add({ ...common, name, ...config, num_replicas: replicas, ...sized });
}

async function adjust(manager: JetStreamManager, existing: StreamInfo, shape: Shape): Promise<void> {
  const { config, state } = existing;
  const { replicas: num_replicas, size: wanted = shardSizeOf(config) } = shape;
  if (num_replicas < config.num_replicas) {
    throw new Misconfigured(`SESSIONLOG_REPLICAS is ${num_replicas}, but ${config.name} has ${config.num_replicas}.`);
  }
  if (wanted > 0 && isOnlyNoted(config.name, shape)) {
    if (num_replicas === config.num_replicas && config.max_bytes <= 0 && wanted === shardSizeOf(config)) return;
    await manager.streams.update(config.name, { num_replicas, ...noteShardSize(wanted, config.metadata) });
    return;
  }
  // NATS would drop the oldest messages to fit a smaller size. Until they fit, `Room` alone enforces it.
  const shrinks = wanted > 0 && (config.max_bytes <= 0 || wanted < config.max_bytes);
  const waits = (shrinks && state.bytes > wanted * SHRINK_ONLY_BELOW_SHARE) || !mayResize(existing);
  const max_bytes = waits ? config.max_bytes : wanted;
  if (shape.reserves && max_bytes <= 0) throw new Error(`${config.name} has outgrown the size that it was to get.`);
  if (num_replicas !== config.num_replicas || max_bytes !== config.max_bytes) {
    await manager.streams.update(config.name, { num_replicas, max_bytes });
  }
}

/** The account's limits have been checked. Those of the servers themselves show only here. */
function explain(error: unknown, name: string, { replicas, size, reserves }: Shape): unknown {
  if (hasCode(error, NOT_CLUSTERED))
    return new Misconfigured(`SESSIONLOG_REPLICAS is ${replicas}, but NATS is a single server.`);
  const isUnplaced = hasCode(error, NO_PLACEMENT) && /insufficient storage/.test((error as Error).message);
  if (!hasCode(error, TOO_LITTLE_STORAGE) && !isUnplaced) return error;
  return new Misconfigured(
    `NATS has too little storage (max_file_store) for ${name}${size ? `, which needs ${inMib(size, Math.ceil)}` : ''}. ` +
      `Raise that limit, or lower SESSIONLOG_${reserves ? 'NATS' : 'LOG'}_MAX_BYTES.`,
  );
}
