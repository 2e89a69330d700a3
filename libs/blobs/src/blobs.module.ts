import { Module } from '@nestjs/common';
import { BrokerModule, Host, ObjectStore } from '#broker';
import { QuotasModule } from '#governance';
import { LogModule } from '#log';
import { ProjectionsModule } from '#projections';
import { BlobIndex } from './blob-index';
import { BlobReader } from './blob-reader';
import { CleanupIndex } from './cleanup-index';
import { Projected } from './projected';
import { Reindexing } from './reindexing';
import { BlobSettings } from './store/blob-settings';
import { BlobStore } from './store/blob-store';
import { Objects } from './store/objects';
import { StoreChoice } from './store/store-choice';
import { Uploads } from './uploads';

async function openObjects({ s3 }: BlobSettings, host: Host, jetStream: ObjectStore): Promise<Objects> {
  if (!s3) return jetStream;
  // AWS's client is large, so only a deployment that uses it loads it.
  const objects = new (await import('./store/s3-objects.js')).S3Objects(s3);
  host.onEnd(() => objects.close());
  return objects;
}

const shared = [BlobStore, BlobIndex, CleanupIndex, BlobReader, Reindexing];

@Module({
  imports: [BrokerModule, LogModule, ProjectionsModule],
  providers: [
    { provide: Objects, inject: [BlobSettings, Host, ObjectStore], useFactory: openObjects },
    ...[StoreChoice, Projected, ...shared],
  ],
  exports: shared,
})
export class BlobsModule {}

/** Needs a `ProjectedUsage`, which `WitnessModule` provides. */
@Module({ imports: [BlobsModule, QuotasModule], providers: [Uploads], exports: [BlobsModule, Uploads] })
export class UploadsModule {}
