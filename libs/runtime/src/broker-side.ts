import type { Revocation } from '#auth';
import { Bucket, buckets, type Bus, Log, type Logger, Policies, provision, RemovalMarks, Room } from '#log';
import { BucketEntries, type Database, type Deployment, pairStores, projectedShards } from '#projections';
import type { Settings } from './settings';

export type BrokerSide = ReturnType<typeof brokerSide>;

/** What NATS keeps, for a service or a command. Its log has no shards until it is opened. */
export function brokerSide(bus: Bus, settings: Settings) {
  const log = new Log(bus, settings.log.replicas);
  return {
    log,
    room: new Room(log, settings.log),
    marks: new RemovalMarks(bus),
    policies: new Policies(bus, settings.messageTtlDays),
    revoked: new Bucket<Revocation>(bus, buckets.revocations, (entry) => Number.isFinite(entry.atSeconds)),
  };
}

/** Lays out the log if NATS has none, and has Postgres keep the buckets' second copy. */
export async function joinStores(
  { log, room, marks, policies, revoked }: BrokerSide,
  database: Database,
  settings: Settings,
  logger: Logger,
): Promise<Deployment> {
  // If NATS has lost everything, only Postgres still knows the number of shards.
  log.open(await provision(log.bus, settings.log, (await projectedShards(database)) ?? settings.log.shards ?? 1));
  await pairStores(database, log);
  const copied = [policies.bucket, revoked];
  for (const bucket of copied) bucket.keepSecondCopy(new BucketEntries(database), logger);
  return { database, log, room, marks, buckets: copied, logger };
}
