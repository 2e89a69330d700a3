import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { MoreThan } from 'typeorm';
import { z } from 'zod';
import { BrokerSettings, buckets, Bus, Logger, metaStream, provision, Shards } from '#broker';
import { Misconfigured } from '#domain';
import { CopiedBuckets } from '#governance';
import { parseJson } from '#json';
import { BucketEntries } from './bucket-entries';
import { projectedShards, shardsBehind } from './checkpoints';
import { Database } from './database';
import { Projectors } from './projector/projectors';
import { CheckpointRow, PairingRow } from './schema/entities';

const SUBJECT = `$KV.${buckets.meta}.pairing`;

export class Unpaired extends Misconfigured {
  constructor() {
    super(
      "NATS and Postgres are not one deployment's, and mending either from the other would damage it. Check " +
        'SESSIONLOG_NATS_URL and SESSIONLOG_DATABASE_URL. "sessionlog rebuild --force" replaces what Postgres has.',
    );
  }
}

const pairingRecord = z.object({ id: z.string(), succession: z.number() });

/** Ties one log to one database. */
@Injectable()
export class Pairing {
  constructor(
    private readonly bus: Bus,
    private readonly shards: Shards,
    private readonly database: Database,
    private readonly projectors: Projectors,
    private readonly buckets: CopiedBuckets,
    private readonly settings: BrokerSettings,
    private readonly logger: Logger,
  ) {}

  /** Lays out the log if NATS has none, and has Postgres keep the buckets' second copy. Nothing works before this. */
  async join(): Promise<void> {
    // If NATS has lost everything, only Postgres still knows the number of shards.
    const shardsIfNew = (await projectedShards(this.database)) ?? this.settings.shards ?? 1;
    this.shards.open(await provision(this.bus, this.settings, shardsIfNew));
    await this.pair();
    for (const bucket of this.buckets.all) bucket.keepSecondCopy(new BucketEntries(this.database), this.logger);
  }

  /**
   * Makes sure that both stores carry the same id. One that has none, or has stored nothing yet, takes the other's.
   * `usedElsewhere` says that the log lost its tail and then served a later database, which let it reuse positions.
   */
  async pair(): Promise<{ usedElsewhere: boolean }> {
    const { manager } = this.database.dataSource;
    const meta = metaStream(this.bus);
    for (;;) {
      const message = await meta.last(SUBJECT);
      const ofLog = message?.bytes.length ? pairingRecord.parse(parseJson(message.bytes)) : null;
      const ofPostgres = await manager.findOneBy(PairingRow, { single: true });

      if (!ofPostgres) {
        const row = { id: ofLog?.id ?? randomUUID(), succession: (ofLog?.succession ?? 0) + 1 };
        await manager.createQueryBuilder().insert().into(PairingRow).values(row).orIgnore().execute();
      } else if (ofLog?.id === ofPostgres.id && ofLog.succession >= ofPostgres.succession) {
        if (ofLog.succession === ofPostgres.succession) return { usedElsewhere: false };
        if ((await shardsBehind(this.database, this.shards)).length > 0) return { usedElsewhere: true };
        await manager.update(PairingRow, { single: true }, { succession: ofLog.succession });
      } else if (!ofLog || ofLog.id === ofPostgres.id || (await this.shards.ends()).every((end) => end === 0)) {
        const record = JSON.stringify({ format: 1, ...pairingRecord.encode(ofPostgres) });
        await meta.publish(SUBJECT, Buffer.from(record), message?.position ?? 0);
      } else if (await manager.existsBy(CheckpointRow, { position: MoreThan(0) })) {
        throw new Unpaired();
      } else {
        await this.unpair();
      }
    }
  }

  /** Names the deployment. It outlasts the loss of either store. */
  async id(): Promise<string> {
    return (await this.database.dataSource.manager.findOneByOrFail(PairingRow, { single: true })).id;
  }

  /** Drops all that Postgres has of another log, but for its audit entries. */
  async unpair(): Promise<void> {
    const { tables, pluggedIn } = this.projectors;
    const lasting = pluggedIn.flatMap(({ lastingTables = [] }) => lastingTables);
    await this.database.dataSource.query(`TRUNCATE ${[...tables, ...lasting].join()}, blobs, bucket_entries, pairing`);
  }
}
