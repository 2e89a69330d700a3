import type { StreamConfig, StreamInfo } from 'nats';
import { limits } from '#domain';

type Sized = Pick<StreamConfig, 'max_bytes' | 'metadata'>;

const SIZE = 'sessionlog_max_bytes';

/** -1 if the shard has no size. */
export function shardSizeOf({ max_bytes, metadata }: Sized): number {
  return max_bytes > 0 ? max_bytes : Number(metadata?.[SIZE] ?? -1);
}

/**
 * Each replica enforces `max_bytes` by itself, and hears of a new one at a time of its own. Once they are at it, one
 * stores what another refuses, and from there on they have different messages. So a replicated shard only has its size
 * noted, and `Room` alone enforces it, unless the account demands a `max_bytes`.
 */
export function noteShardSize(bytes: number, metadata: Sized['metadata']): Sized {
  return { max_bytes: -1, metadata: { ...metadata, [SIZE]: String(bytes) } };
}

/** For the same reason, a stream that may have refused messages keeps its `max_bytes` until every replica has caught up. */
export function mayResize({ config, state, cluster }: StreamInfo): boolean {
  const isFull = config.max_bytes > 0 && state.bytes + limits.requestBytes > config.max_bytes;
  return !isFull || (cluster?.replicas ?? []).every(({ current, lag }) => current && !lag);
}
