import { Module } from '@nestjs/common';
import { UploadsModule } from '#blobs';
import { BrokerModule } from '#broker';
import { LogModule } from '#log';
import { ProjectionsModule } from '#projections';
import { WritingModule } from '#runtime';
import { AppendController } from './append.controller';
import { Appends } from './appends';
import { BlobsController } from './blobs.controller';
import { DraftRoom } from './draft-room';
import { DraftWriter } from './draft-writer';
import { DraftsController } from './drafts.controller';
import { NamedBlobs } from './named-blobs';
import { RecentKeys } from './recent-keys';

@Module({
  imports: [BrokerModule, LogModule, ProjectionsModule, UploadsModule, WritingModule],
  controllers: [AppendController, DraftsController, BlobsController],
  providers: [Appends, RecentKeys, NamedBlobs, DraftWriter, DraftRoom],
})
export class IngestModule {}
