import { Module, type OnModuleInit } from '@nestjs/common';
import { BlobsModule, BlobStore } from '#blobs';
import { BrokerModule, Host, Room } from '#broker';
import { Database, Pairing, ProjectionsModule, WitnessModule } from '#projections';
import { RecoveryModule, Upkeep } from '#recovery';
import { Metrics } from './metrics';
import { traceQueries } from './tracing/postgres-spans';
import { Tracing } from './tracing/tracing';

/** For a process that uses Postgres: ties the two stores together before anything else starts, and keeps them up. */
@Module({ imports: [BrokerModule, ProjectionsModule, BlobsModule, WitnessModule, RecoveryModule] })
export class StoresModule implements OnModuleInit {
  constructor(
    private readonly host: Host,
    private readonly pairing: Pairing,
    private readonly blobs: BlobStore,
    private readonly upkeep: Upkeep,
    room: Room,
    metrics: Metrics,
    tracing: Tracing,
    database: Database,
  ) {
    if (tracing.on) traceQueries(database.dataSource);
    metrics.report('sessionlog_room_bytes', async () =>
      (await room.levels()).map(({ limit, shard = '', bytes }) => ({ limit, shard, value: Math.floor(bytes) })),
    );
  }

  async onModuleInit(): Promise<void> {
    await this.host.reach('NATS and Postgres', () => this.pairing.join().then(() => this.blobs.refuseWrongStore()));
    const stopping = new AbortController();
    void this.upkeep.run(stopping.signal);
    this.host.onEnd(() => stopping.abort());
  }
}
