import { Module } from '@nestjs/common';
import { BlobsModule } from '#blobs';
import { BrokerModule } from '#broker';
import { GovernanceModule } from '#governance';
import { LogModule } from '#log';
import { ProjectionsModule } from '#projections';
import { BlobVerification } from './blob-verification';
import { CatchUp } from './catch-up';
import { Comparer } from './mending/comparer';
import { DamageSearch } from './mending/damage-search';
import { ForcedErasure } from './mending/forced-erasure';
import { Mender } from './mending/mender';
import { Screening } from './mending/screening';
import { Rebuild } from './rebuild';
import { Repair } from './repair';
import { ShardOwner } from './shard-owner';
import { Upkeep } from './upkeep';
import { Verification } from './verification';

const shared = [ShardOwner, ForcedErasure, Upkeep, Verification, BlobVerification, Repair, Rebuild];

@Module({
  imports: [BrokerModule, LogModule, GovernanceModule, ProjectionsModule, BlobsModule],
  providers: [Comparer, Screening, Mender, DamageSearch, CatchUp, ...shared],
  exports: shared,
})
export class RecoveryModule {}
