import { DiscardPolicy, type JetStreamManager, type KV, nanos, NatsError, StorageType, type StreamConfig } from 'nats';
import { DAY_MS, limits, SECOND_MS } from '#domain';
import type { Bus } from './bus';
import { AUDIT_STREAM, AUDIT_SUBJECTS, buckets, liveSubjects, logStreamName, shardSubjects } from './subjects';

export interface LogSettings {
  /** Null takes the number that the first start fixed, or 1. */
  readonly shards: number | null;
  readonly replicas: number;
  /** For each shard. Null leaves the streams' sizes as they are. */
  readonly maxBytes: number | null;
}

/** Waiting will not help: somebody has to change a setting or a server. */
export class Misconfigured extends Error {}

const STREAM_NOT_FOUND = 10059;
const LAYOUT_KEY = 'layout';
export const LAYOUT_SUBJECT = `$KV.${buckets.meta}.${LAYOUT_KEY}`;
const LAYOUT_FORMAT = 1;
const NEEDED_PAYLOAD_BYTES = limits.requestBytes + 512 * 1024;

/** Creates whatever streams and buckets are missing, and returns the number of shards. Several copies may race. */
export async function provision(bus: Bus, settings: LogSettings, defaultShards = 1): Promise<number> {
  checkServer(bus, settings);
  const manager = await bus.connection.jetstreamManager();
  const { replicas, maxBytes } = settings;

  const meta = await ensureBucket(manager, buckets.meta, replicas);
  let layout = await readLayout(meta);
  for (const name of [buckets.policies, buckets.revocations]) {
    // An empty bucket in its place would drop every tenant's overrides and revocations without a word.
    if (layout && !(await configOf(manager, `KV_${name}`))) {
      throw new Misconfigured(`The bucket ${name} is gone. Restore it, or create it empty to accept the loss.`);
    }
    await ensureBucket(manager, name, replicas);
  }
  if (!layout) {
    layout = { format: LAYOUT_FORMAT, shards: settings.shards ?? defaultShards };
    await meta.create(LAYOUT_KEY, JSON.stringify(layout));
  }
  if (settings.shards !== null && settings.shards !== layout.shards) {
    throw new Misconfigured(
      `SESSIONLOG_SHARDS is ${settings.shards}, but the first start fixed it at ${layout.shards}.`,
    );
  }

  // The client would create this bucket with `deny_delete`, and then no binding could be overwritten.
  const bindings = { name: `KV_${buckets.bindings}`, subjects: [`$KV.${buckets.bindings}.>`], max_msgs_per_subject: 1 };
  await ensureStream(manager, bindings, { num_replicas: replicas });
  await ensureStream(manager, { name: AUDIT_STREAM, subjects: [AUDIT_SUBJECTS] }, { num_replicas: replicas });
  for (let shard = 0; shard < layout.shards; shard++) {
    const subjects = shardSubjects(shard);
    await ensureStream(
      manager,
      {
        name: logStreamName(shard),
        subjects: [subjects],
        republish: { src: subjects, dest: liveSubjects(shard) },
        allow_direct: true,
      },
      { num_replicas: replicas, ...(maxBytes !== null && { max_bytes: maxBytes }) },
    );
  }
  return layout.shards;
}

/** While it is set, nothing starts on the streams, which may hold only a part of the backup. */
export async function setRestoring(bus: Bus, shards: number, restoring: boolean): Promise<void> {
  const layout = { format: LAYOUT_FORMAT, shards, restoring: restoring || undefined };
  await bus.connection.jetstream().publish(LAYOUT_SUBJECT, JSON.stringify(layout));
}

export async function setAuditTtl(bus: Bus, days: number): Promise<void> {
  const manager = await bus.connection.jetstreamManager();
  await manager.streams.update(AUDIT_STREAM, { max_age: nanos(Math.max(SECOND_MS, Math.ceil(days * DAY_MS))) });
}

function checkServer(bus: Bus, { replicas }: LogSettings): void {
  const { version = '0', max_payload = 0 } = bus.connection.info ?? {};
  const isBefore = (other: string) => version.localeCompare(other, 'en', { numeric: true }) < 0;
  if (isBefore('2.9.10')) throw new Misconfigured(`nats-server is ${version}; 2.9.10 or later is needed.`);
  if (replicas > 1 && isBefore('2.10.27')) {
    throw new Misconfigured(
      `SESSIONLOG_REPLICAS is ${replicas}, but nats-server ${version} can lose acknowledged writes when replicated. Use 2.10.27 or later.`,
    );
  }
  if (max_payload < NEEDED_PAYLOAD_BYTES) throw new Misconfigured('nats-server needs "max_payload: 8MB".');
}

async function readLayout(meta: KV): Promise<{ format: number; shards: number } | null> {
  const layout = (await meta.get(LAYOUT_KEY))?.json<{ format: number; shards: number; restoring?: true }>() ?? null;
  if (layout && layout.format !== LAYOUT_FORMAT) {
    throw new Misconfigured(`The log has format ${layout.format}, which needs a later sessionlog.`);
  }
  if (layout?.restoring) throw new Misconfigured('A restore has not finished. Wait for it, or run it again.');
  return layout;
}

async function ensureBucket(manager: JetStreamManager, name: string, replicas: number): Promise<KV> {
  // Without direct gets, every read goes to the leader and none is stale.
  const bucket = await manager.jetstream().views.kv(name, { history: 1, replicas, allow_direct: false });
  await ensureStream(manager, { name: `KV_${name}` }, { num_replicas: replicas });
  return bucket;
}

/** `adjustable` is also applied to a stream that exists. */
async function ensureStream(
  manager: JetStreamManager,
  fixed: Partial<StreamConfig> & { name: string },
  adjustable: { num_replicas: number; max_bytes?: number },
): Promise<void> {
  const existing = await configOf(manager, fixed.name);
  if (!existing) {
    const common = { storage: StorageType.File, discard: DiscardPolicy.New, duplicate_window: nanos(SECOND_MS) };
    await manager.streams.add({ ...common, ...fixed, ...adjustable });
    return;
  }
  const { num_replicas, max_bytes = existing.max_bytes } = adjustable;
  if (num_replicas < existing.num_replicas) {
    throw new Misconfigured(`SESSIONLOG_REPLICAS is ${num_replicas}, but ${fixed.name} has ${existing.num_replicas}.`);
  }
  if (num_replicas !== existing.num_replicas || max_bytes !== existing.max_bytes) {
    await manager.streams.update(fixed.name, adjustable);
  }
}

async function configOf(manager: JetStreamManager, name: string): Promise<StreamConfig | null> {
  try {
    return (await manager.streams.info(name)).config;
  } catch (error) {
    if (error instanceof NatsError && error.api_error?.err_code === STREAM_NOT_FOUND) return null;
    throw error;
  }
}
