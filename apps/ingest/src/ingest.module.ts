import { Module } from '@nestjs/common';
import { AppendController } from './append.controller';
import { Appends } from './appends';
import { RecentKeys } from './recent-keys';

@Module({ controllers: [AppendController], providers: [Appends, RecentKeys] })
export class IngestModule {}
