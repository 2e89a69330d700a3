import { Module } from '@nestjs/common';
import { BrokerModule } from '#broker';
import { GovernanceModule, QuotasModule } from '#governance';
import { DraftStore } from './drafts/draft-store';
import { Heads } from './heads';
import { Log } from './log';
import { RemovalWatermarks } from './removal-watermarks';
import { SessionWriter } from './session-writer';
import { WriteGuard } from './write-guard';

@Module({
  imports: [BrokerModule],
  providers: [Log, RemovalWatermarks, DraftStore],
  exports: [Log, RemovalWatermarks, DraftStore],
})
export class LogModule {}

/** Needs a `Witness`, which `WitnessModule` provides. */
@Module({
  imports: [BrokerModule, LogModule, GovernanceModule, QuotasModule],
  providers: [WriteGuard, Heads, SessionWriter],
  exports: [WriteGuard, Heads, SessionWriter],
})
export class WriterModule {}
