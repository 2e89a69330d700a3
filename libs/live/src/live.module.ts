import { Module } from '@nestjs/common';
import { AuthModule } from '#auth';
import { BrokerModule } from '#broker';
import { GovernanceModule } from '#governance';
import { LogModule } from '#log';
import { RuntimeModule } from '#runtime';
import { LiveStreams } from './live-streams';
import { StreamBuffers } from './outlet';
import { StreamCounts } from './stream-counts';
import { TrustWatch } from './trust-watch';

/** Live streams, whichever transport carries them. A process with a gateway and a replay has one set of limits for both. */
@Module({
  imports: [BrokerModule, AuthModule, GovernanceModule, LogModule, RuntimeModule],
  providers: [LiveStreams, StreamBuffers, StreamCounts, TrustWatch],
  exports: [LiveStreams, StreamBuffers],
})
export class LiveModule {}
