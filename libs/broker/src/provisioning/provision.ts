import { type JetStreamManager, nanos, StorageType } from 'nats';
import { DAY_MS, Misconfigured, Outage, SECOND_MS } from '#domain';
import type { Bus } from '../bus';
import type { BrokerSettings } from '../host';
import { hasSizes, LAYOUT_FORMAT, noteSizes, readLayout, refuseUnusable, writeLayout } from '../layout';
import { asBuffer, jsonIn, type Message } from '../message';
import {
  AUDIT_STREAM,
  buckets,
  DRAFT_STREAM,
  draftSubjects,
  logStreamName,
  readySubject,
  STORING_SERVICES,
} from '../subjects';
import { readAccount } from './account';
import { checkKeepsFullStreams, checkServer } from './check-server';
import { ensureStream, hasCode, infoOf } from './ensure-stream';
import { draftsShortfall, shortfalls } from './shortfalls';
import { divideStorage, shardSizes } from './sizes';
import { isOurStream, META, streamsOf } from './streams';

const TOO_LITTLE_MEMORY = 10028;
const OLD_SERVICE_TIMEOUT_MS = 2000;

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
  const manager = await checkServer(bus, settings);
  // Before anything is made: the layout fixes the number of shards, and the limits may call for fewer.
  const expected = shardsIfNew ?? settings.shards ?? 1;
  let plan = await planStreams(bus, manager, settings, expected);
  await ensureStream(manager, META, plan.shapeOf(META.name));
  if (plan.reserves) await refuseUnloaded(bus, manager);

  const shards = await settleLayout(bus, manager, shardsIfNew);
  if (shards !== null && (settings.shards ?? shards) !== shards) {
    throw new Misconfigured(`SESSIONLOG_SHARDS is ${settings.shards}, but the first start fixed it at ${shards}.`);
  }
  if ((shards ?? plan.shards) !== plan.shards) plan = await planStreams(bus, manager, settings, expected);
  for (const spec of streamsOf(shards ?? 0)) await ensureStream(manager, spec, plan.shapeOf(spec.name));
  if (plan.reserves) await noteSizes(bus);
  return shards;
}

/** Throws unless the account has room for the streams. */
async function planStreams(bus: Bus, manager: JetStreamManager, settings: BrokerSettings, shardsIfNew: number) {
  const { replicas } = settings;
  const account = await readAccount(manager, replicas, isOurStream);
  const hasMeta = await infoOf(manager, META.name);
  const shards = (hasMeta && (await readLayout(bus)).layout?.shards) ?? shardsIfNew;
  const reserves =
    Boolean(account.limits.max_bytes_required) ||
    settings.natsMaxBytes !== null ||
    (hasMeta !== null && (await hasSizes(bus)));
  if (reserves) checkKeepsFullStreams(bus);

  const specs = streamsOf(shards, settings.blobsInNats);
  const streams = await Promise.all(
    specs.map(async (spec) => ({ ...spec, existing: await infoOf(manager, spec.name) })),
  );
  const sizes = reserves ? divideStorage(streams, account, settings) : shardSizes(streams, settings);
  const faults = shortfalls(streams, reserves || replicas === 1 ? sizes : new Map(), account, settings);
  if (faults.length > 0) throw new Misconfigured(faults.join('\n'));
  return { shards, reserves, shapeOf: (name: string) => ({ replicas, size: sizes.get(name), reserves }) };
}

/**
 * A server that starts with `max_bytes_required` leaves the streams without a size unloaded. One that is then created
 * takes over the files, though they may exceed its size, and is unloaded again at the next start.
 */
async function refuseUnloaded(bus: Bus, manager: JetStreamManager): Promise<void> {
  if (!(await readLayout(bus)).layout) return noteSizes(bus);
  if ((await hasSizes(bus)) || (await infoOf(manager, AUDIT_STREAM))) return;
  if (!(await manager.getAccountInfo()).limits.max_bytes_required) return;
  throw new Misconfigured(
    "NATS has not loaded the streams, which have no max_bytes. Restart it without the account's max_bytes_required, " +
      'start once with SESSIONLOG_NATS_MAX_BYTES, and then demand it again.',
  );
}

/** False once a stream, a bucket or the layout is gone. */
export async function isProvisioned(bus: Bus, shards: number): Promise<boolean> {
  const names = await bus.request('$JS.API.STREAM.NAMES', '');
  const { streams, error } = jsonIn<{ streams?: string[] | null; error?: { description: string } }>(names);
  if (error) throw new Error(`NATS does not list its streams: ${error.description}.`);
  const needed = streamsOf(shards).map(({ name }) => name);
  return needed.every((name) => streams?.includes(name)) && (await readLayout(bus)).layout?.format === LAYOUT_FORMAT;
}

/** At the first draft, and again after NATS has lost it. A deployment that writes none needs no memory storage. */
export async function provisionDrafts(bus: Bus, settings: BrokerSettings): Promise<void> {
  const config = {
    subjects: [draftSubjects('draft')],
    republish: { src: draftSubjects('draft'), dest: draftSubjects('drafted') },
    storage: StorageType.Memory,
  };
  const shape = { replicas: settings.replicas, size: settings.draftsMaxBytes, reserves: true };
  try {
    const manager = await bus.connection.jetstreamManager({ checkAPI: false });
    await ensureStream(manager, { name: DRAFT_STREAM, config }, shape);
  } catch (cause) {
    const ofServer =
      hasCode(cause, TOO_LITTLE_MEMORY) &&
      'It has too little memory (max_memory_store). Raise that limit, or lower SESSIONLOG_DRAFTS_MAX_BYTES.';
    const why = (await whyNoDrafts(bus, settings).catch(() => false)) || ofServer;
    throw new Outage(`NATS cannot keep drafts.${why ? ` ${why}` : ''}`, cause);
  }
}

/** Names the limit of the account that leaves no room for drafts, if one does. */
export async function whyNoDrafts(bus: Bus, settings: BrokerSettings): Promise<string | false> {
  const manager = await bus.connection.jetstreamManager({ checkAPI: false });
  return draftsShortfall(await readAccount(manager, settings.replicas, isOurStream), settings);
}

export async function setAuditTtl(bus: Bus, days: number): Promise<void> {
  const manager = await bus.connection.jetstreamManager();
  const max_age = nanos(Math.max(SECOND_MS, Math.ceil(days * DAY_MS)));
  if ((await infoOf(manager, AUDIT_STREAM))?.config.max_age !== max_age) {
    await manager.streams.update(AUDIT_STREAM, { max_age });
  }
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
  const isOld = (answer: PromiseSettledResult<Message>) =>
    answer.status === 'fulfilled' && !asBuffer(answer.value.data).toString().startsWith('{');
  if ((await Promise.allSettled(asked)).some(isOld)) {
    throw new Misconfigured(
      'sessionlog 0.1.0 is running on this log. Stop all of its services, then start this release.',
    );
  }
}
