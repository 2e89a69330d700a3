import { Module } from '@nestjs/common';
import { LogModule } from '#log';
import { ProjectionsModule } from '#projections';
import { WritingModule } from '#runtime';
import { AppendController } from './append.controller';
import { Appends } from './appends';
import { RecentKeys } from './recent-keys';

@Module({
  imports: [LogModule, ProjectionsModule, WritingModule],
  controllers: [AppendController],
  providers: [Appends, RecentKeys],
})
export class IngestModule {}
