import { Module } from '@nestjs/common';
import { BrokerModule } from '#broker';
import { LogModule } from '#log';
import { ProjectionsModule } from '#projections';
import { WritingModule } from '#runtime';
import { AppendController } from './append.controller';
import { Appends } from './appends';
import { DraftRoom } from './draft-room';
import { DraftWriter } from './draft-writer';
import { DraftsController } from './drafts.controller';
import { RecentKeys } from './recent-keys';

@Module({
  imports: [BrokerModule, LogModule, ProjectionsModule, WritingModule],
  controllers: [AppendController, DraftsController],
  providers: [Appends, RecentKeys, DraftWriter, DraftRoom],
})
export class IngestModule {}
