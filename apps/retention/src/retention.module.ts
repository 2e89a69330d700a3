import { Module } from '@nestjs/common';
import { Housekeeping } from '#projections';
import { Storage } from '#runtime';
import { Disposals } from './disposals';
import { ErasureController } from './erasure.controller';
import { Erasures } from './erasures';
import { PolicyController } from './policy.controller';
import { Pruning } from './pruning';
import { RetentionSweeps } from './retention-sweeps';

@Module({
  controllers: [PolicyController, ErasureController],
  providers: [
    Pruning,
    Disposals,
    Erasures,
    RetentionSweeps,
    { provide: Housekeeping, inject: [Storage], useFactory: ({ database }: Storage) => new Housekeeping(database) },
  ],
})
export class RetentionModule {}
