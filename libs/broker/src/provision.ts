import { DiscardPolicy, type JetStreamManager, type Msg, nanos, NatsError, StorageType, type StreamConfig } from 'nats';
import { DAY_MS, limits, Misconfigured, Outage, SECOND_MS } from '#domain';
import type { Bus } from './bus';
import type { BrokerSettings } from './host';
import { LAYOUT_FORMAT, readLayout, refuseUnusable, writeLayout } from './layout';
import { noteShardSize, shardSizeOf } from './shard-size';
import { STREAM_NOT_FOUND } from './stream';
import {
  AUDIT_STREAM,
  AUDIT_SUBJECTS,
  BLOB_STREAM,
  blobSubject,
  buckets,
  DRAFT_STREAM,
  draftSubjects,
  isLogStream,
  liveSubjects,
  logStreamName,
  readySubject,
  shardSubjects,
  STAND_IN_STREAM,
  standInSubjects,
  STORING_SERVICES,
} from './subjects';

const TOO_LITTLE_STORAGE = 10047;
const TOO_LITTLE_MEMORY = 10028;
const NEEDED_PAYLOAD_BYTES = limits.requestBytes + 512 * 1024;
const OLD_SERVICE_TIMEOUT_MS = 2000;
/** Other processes may write between a look at a stream and the change of its size. */
const SHRINK_ONLY_BELOW_SHARE = 0.9;

/**
 * Creates whatever streams and buckets are missing, and returns the number of shards. Several copies may race.
 * A log without a layout gets `shardsIfNew`. A process that cannot ask Postgres for that passes null, and gets null.
 */
export async function provision(bus: Bus, settings: BrokerSettings, shardsIfNew: number): Promise<number>;
export async function provision(bus: Bus, settings: BrokerSettings, shardsIfNew: null): Promise<number | null>;
export async function provision(
  bus: Bus,
  settings: BrokerSettings,
  shardsIfNew: number | null,
): Promise<number | null> {
  checkServer(bus, settings);
  const manager = await bus.connection.jetstreamManager();
  const { replicas, shardMaxBytes: maxBytes } = settings;

  await ensureBucket(manager, buckets.meta, replicas);
  const shards = await settleLayout(bus, manager, shardsIfNew);
  if (shards !== null && (settings.shards ?? shards) !== shards) {
    throw new Misconfigured(`SESSIONLOG_SHARDS is ${settings.shards}, but the first start fixed it at ${shards}.`);
  }
  for (const name of [buckets.policies, buckets.revocations, buckets.consumers])
    await ensureBucket(manager, name, replicas);

  // The client would create this bucket with `deny_delete`, and then no binding could be overwritten.
  const bindings = { name: `KV_${buckets.bindings}`, subjects: [`$KV.${buckets.bindings}.>`], max_msgs_per_subject: 1 };
  await ensureStream(manager, bindings, { num_replicas: replicas });
  await ensureStream(manager, { name: AUDIT_STREAM, subjects: [AUDIT_SUBJECTS] }, { num_replicas: replicas });
  await ensureStream(manager, { name: STAND_IN_STREAM, subjects: [standInSubjects()] }, { num_replicas: replicas });
  const blobs = { name: BLOB_STREAM, subjects: [blobSubject('C', '>'), blobSubject('M', '>')], allow_direct: true };
  await ensureStream(manager, blobs, { num_replicas: replicas });
  for (let shard = 0; shard < (shards ?? 0); shard++) {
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
  return shards;
}

/** False once a stream, a bucket or the layout is gone. */
export async function isProvisioned(bus: Bus, shards: number): Promise<boolean> {
  const { streams, error } = (await bus.request('$JS.API.STREAM.NAMES', '')).json<{
    streams?: string[] | null;
    error?: { description: string };
  }>();
  if (error) throw new Error(`NATS does not list its streams: ${error.description}.`);
  const logs = Array.from({ length: shards }, (_, shard) => logStreamName(shard));
  const needed = [
    ...logs,
    ...Object.values(buckets).map((bucket) => `KV_${bucket}`),
    AUDIT_STREAM,
    STAND_IN_STREAM,
    BLOB_STREAM,
  ];
  return needed.every((name) => streams?.includes(name)) && (await readLayout(bus)).layout?.format === LAYOUT_FORMAT;
}

/** At the first draft, and again after NATS has lost it. A deployment that writes none needs no memory storage. */
export async function provisionDrafts(bus: Bus, { replicas, draftsMaxBytes }: BrokerSettings): Promise<void> {
  const fixed = {
    name: DRAFT_STREAM,
    subjects: [draftSubjects('draft')],
    republish: { src: draftSubjects('draft'), dest: draftSubjects('drafted') },
    storage: StorageType.Memory,
  };
  try {
    const manager = await bus.connection.jetstreamManager({ checkAPI: false });
    await ensureStream(manager, fixed, { num_replicas: replicas, max_bytes: draftsMaxBytes });
  } catch (cause) {
    const advice = 'Give its account that much memory storage, or lower SESSIONLOG_DRAFTS_MAX_BYTES.';
    const why = hasCode(cause, TOO_LITTLE_MEMORY)
      ? `has too little memory for drafts. ${advice}`
      : 'cannot keep drafts.';
    throw new Outage(`NATS ${why}`, cause);
  }
}

export async function setAuditTtl(bus: Bus, days: number): Promise<void> {
  const manager = await bus.connection.jetstreamManager();
  const max_age = nanos(Math.max(SECOND_MS, Math.ceil(days * DAY_MS)));
  if ((await infoOf(manager, AUDIT_STREAM))?.config.max_age !== max_age) {
    await manager.streams.update(AUDIT_STREAM, { max_age });
  }
}

function checkServer(bus: Bus, { replicas }: BrokerSettings): void {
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

async function settleLayout(bus: Bus, manager: JetStreamManager, shardsIfNew: number | null): Promise<number | null> {
  for (;;) {
    const { layout, position } = await readLayout(bus);
    if (layout) refuseUnusable(layout);
    if (layout?.format === LAYOUT_FORMAT) return layout.shards;

    if (layout) await checkUpgrade(bus, manager);
    const shards = layout?.shards ?? (shardsIfNew && Math.max(shardsIfNew, await countShards(manager)));
    if (shards === null) return null;
    if (await writeLayout(bus, shards, position)) return shards;
  }
}

async function countShards(manager: JetStreamManager): Promise<number> {
  let shards = 0;
  while (await infoOf(manager, logStreamName(shards))) shards += 1;
  return shards;
}

async function checkUpgrade(bus: Bus, manager: JetStreamManager): Promise<void> {
  for (const name of [buckets.policies, buckets.revocations]) {
    // Postgres has no copy of it yet, and an empty one would drop every override or revocation without a word.
    if (!(await infoOf(manager, `KV_${name}`))) {
      throw new Misconfigured(`The bucket ${name} is gone. Restore it, or create it empty to accept the loss.`);
    }
  }
  await refuseOldServices(bus);
}

/** 0.1.0 looks at the layout only when it starts, and would take a mended commit for the start of a new session. */
export async function refuseOldServices(bus: Bus): Promise<void> {
  const asked = STORING_SERVICES.map((service) =>
    bus.request(readySubject(service), '', { timeoutMs: OLD_SERVICE_TIMEOUT_MS }),
  );
  // It answers with plain text, and later releases with a JSON object.
  const isOld = (answer: PromiseSettledResult<Msg>) =>
    answer.status === 'fulfilled' && !answer.value.string().startsWith('{');
  if ((await Promise.allSettled(asked)).some(isOld)) {
    throw new Misconfigured(
      'sessionlog 0.1.0 is running on this log. Stop all of its services, then start this release.',
    );
  }
}

async function ensureBucket(manager: JetStreamManager, name: string, replicas: number): Promise<void> {
  // Without direct gets, every read goes to the leader and none is stale.
  await manager.jetstream().views.kv(name, { history: 1, replicas, allow_direct: false });
  await ensureStream(manager, { name: `KV_${name}` }, { num_replicas: replicas });
}

/** `adjustable` is also applied to a stream that exists. */
async function ensureStream(
  manager: JetStreamManager,
  fixed: Partial<StreamConfig> & { name: string },
  adjustable: { num_replicas: number; max_bytes?: number },
): Promise<void> {
  const existing = await infoOf(manager, fixed.name);
  if (!existing) {
    const common = { storage: StorageType.File, discard: DiscardPolicy.New, duplicate_window: nanos(SECOND_MS) };
    const noted = adjustable.num_replicas > 1 && adjustable.max_bytes && noteShardSize(adjustable.max_bytes, {});
    await manager.streams.add({ ...common, ...fixed, ...adjustable, ...noted }).catch(explainSize);
    return;
  }
  const { config, state } = existing;
  const { num_replicas, max_bytes: wanted = shardSizeOf(config) } = adjustable;
  if (num_replicas < config.num_replicas) {
    throw new Misconfigured(`SESSIONLOG_REPLICAS is ${num_replicas}, but ${fixed.name} has ${config.num_replicas}.`);
  }
  if (num_replicas > 1 && wanted > 0 && isLogStream(fixed.name)) {
    if (num_replicas === config.num_replicas && config.max_bytes <= 0 && wanted === shardSizeOf(config)) return;
    await manager.streams.update(fixed.name, { num_replicas, ...noteShardSize(wanted, config.metadata) });
    return;
  }
  // NATS would drop the oldest messages to fit a smaller size. Until they fit, `Room` alone enforces it.
  const shrinks = wanted > 0 && (config.max_bytes <= 0 || wanted < config.max_bytes);
  const max_bytes = shrinks && state.bytes > wanted * SHRINK_ONLY_BELOW_SHARE ? config.max_bytes : wanted;
  if (num_replicas !== config.num_replicas || max_bytes !== config.max_bytes) {
    await manager.streams.update(fixed.name, { num_replicas, max_bytes }).catch(explainSize);
  }
}

function explainSize(error: unknown): never {
  if (!hasCode(error, TOO_LITTLE_STORAGE)) throw error;
  throw new Misconfigured(
    'NATS has too little storage for the log. Lower SESSIONLOG_LOG_MAX_BYTES, or raise its limit.',
  );
}

function infoOf(manager: JetStreamManager, name: string) {
  return manager.streams.info(name).catch((error: unknown) => {
    if (hasCode(error, STREAM_NOT_FOUND)) return null;
    throw error;
  });
}

const hasCode = (error: unknown, code: number) => error instanceof NatsError && error.api_error?.err_code === code;
