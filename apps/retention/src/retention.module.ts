import { Module } from '@nestjs/common';
import { BlobsModule } from '#blobs';
import { BrokerModule } from '#broker';
import { GovernanceModule, VaultModule } from '#governance';
import { LogModule } from '#log';
import { ProjectionsModule } from '#projections';
import { RecoveryModule } from '#recovery';
import { RuntimeModule, WritingModule } from '#runtime';
import { BlobDestruction } from './blob-destruction';
import { BlobSweep } from './blob-sweep';
import { Cascades } from './cascades';
import { DeletionSweep } from './deletion-sweep';
import { Deletions } from './deletions';
import { DraftSweep } from './draft-sweep';
import { ErasureController } from './erasure.controller';
import { Erasures } from './erasures';
import { PolicyController } from './policy.controller';
import { ProjectionSweeps } from './projection-sweeps';
import { PruneSweep } from './prune-sweep';
import { Pruning } from './pruning';
import { Redactions } from './redactions';
import { Replacements } from './replacements';
import { SweepLocks } from './sweep-locks';
import { UnfinishedSweep } from './unfinished-sweep';

@Module({
  imports: [
    ...[BrokerModule, GovernanceModule, VaultModule, LogModule],
    ...[ProjectionsModule, BlobsModule, RecoveryModule, RuntimeModule, WritingModule],
  ],
  controllers: [PolicyController, ErasureController],
  providers: [
    Pruning,
    Deletions,
    BlobDestruction,
    Erasures,
    Cascades,
    Redactions,
    Replacements,
    SweepLocks,
    PruneSweep,
    DeletionSweep,
    UnfinishedSweep,
    DraftSweep,
    BlobSweep,
    ProjectionSweeps,
  ],
})
export class RetentionModule {}
