import { randomUUID } from 'node:crypto';
import { MoreThan } from 'typeorm';
import { buckets, type Bus, type Log, metaStream, Misconfigured } from '#log';
import { shardsBehind } from './checkpoints';
import type { Database } from './database';
import { CheckpointRow, PairingRow, PROJECTED_TABLES } from './schema/entities';

const SUBJECT = `$KV.${buckets.meta}.pairing`;

export class Unpaired extends Misconfigured {
  constructor() {
    super(
      "NATS and Postgres are not one deployment's, and mending either from the other would damage it. Check " +
        'SESSIONLOG_NATS_URL and SESSIONLOG_DATABASE_URL. "sessionlog rebuild --force" replaces what Postgres has.',
    );
  }
}

/**
 * Makes sure that both stores carry the same id. One that has none, or has stored nothing yet, takes the other's.
 * `usedElsewhere` says that the log lost its tail and then served a later database, which let it reuse positions.
 */
export async function pairStores(database: Database, log: Log): Promise<{ usedElsewhere: boolean }> {
  const { manager } = database.dataSource;
  for (;;) {
    const { ofLog, position } = await pairingOf(log.bus);
    const ofPostgres = await manager.findOneBy(PairingRow, { single: true });

    if (!ofPostgres) {
      const row = { id: ofLog?.id ?? randomUUID(), succession: (ofLog?.succession ?? 0) + 1 };
      await manager.createQueryBuilder().insert().into(PairingRow).values(row).orIgnore().execute();
    } else if (ofLog?.id === ofPostgres.id && ofLog.succession >= ofPostgres.succession) {
      if (ofLog.succession === ofPostgres.succession) return { usedElsewhere: false };
      if ((await shardsBehind(database, log)).length > 0) return { usedElsewhere: true };
      await manager.update(PairingRow, { single: true }, { succession: ofLog.succession });
    } else if (!ofLog || ofLog.id === ofPostgres.id || (await isUnused(log))) {
      const record = JSON.stringify({ format: 1, id: ofPostgres.id, succession: ofPostgres.succession });
      await metaStream(log.bus).publish(SUBJECT, Buffer.from(record), position);
    } else if (await manager.existsBy(CheckpointRow, { position: MoreThan(0) })) {
      throw new Unpaired();
    } else {
      await unpair(database);
    }
  }
}

/** Drops all that Postgres has of another log, but for its audit entries. */
export async function unpair({ dataSource }: Database): Promise<void> {
  await dataSource.query(`TRUNCATE ${PROJECTED_TABLES}, bucket_entries, pairing`);
}

async function pairingOf(bus: Bus) {
  const message = await metaStream(bus).last(SUBJECT);
  const ofLog = message?.bytes.length ? (JSON.parse(message.bytes.toString()) as Omit<PairingRow, 'single'>) : null;
  return { ofLog, position: message?.position ?? 0 };
}

async function isUnused({ streams }: Log): Promise<boolean> {
  return (await Promise.all(streams.map((stream) => stream.lastPosition()))).every((end) => end === 0);
}
