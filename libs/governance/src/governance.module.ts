import { Module } from '@nestjs/common';
import { AuthModule } from '#auth';
import { BrokerModule } from '#broker';
import { AuditTrail } from './audit-trail';
import { BindingVault } from './binding-vault';
import { ByteQuota } from './byte-quota';
import { Consumers } from './consumers';
import { CopiedBuckets } from './copied-buckets';
import { Policies } from './policies';
import { Revocations } from './revocations';
import { SessionQuota } from './session-quota';

@Module({
  imports: [BrokerModule],
  providers: [Policies, Revocations, Consumers, CopiedBuckets, AuditTrail],
  exports: [Policies, Revocations, Consumers, CopiedBuckets, AuditTrail],
})
export class GovernanceModule {}

/** Needs a `ProjectedUsage`, which `WitnessModule` provides. */
@Module({
  imports: [BrokerModule, GovernanceModule],
  providers: [ByteQuota, SessionQuota],
  exports: [ByteQuota, SessionQuota],
})
export class QuotasModule {}

@Module({ imports: [BrokerModule, AuthModule], providers: [BindingVault], exports: [BindingVault] })
export class VaultModule {}
