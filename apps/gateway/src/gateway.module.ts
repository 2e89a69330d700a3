import { Module } from '@nestjs/common';
import { AuthModule } from '#auth';
import { BrokerModule } from '#broker';
import { GovernanceModule } from '#governance';
import { LogModule } from '#log';
import { RuntimeModule } from '#runtime';
import { AppendBatcher } from './append-batcher';
import { GatewayShares } from './gateway-shares';
import { IntakeGuard } from './http/intake.guard';
import { ProblemFilter } from './http/problems';
import { LiveStreams } from './live/live-streams';
import { StreamCounts } from './live/stream-counts';
import { TrustWatch } from './live/trust-watch';
import { DashboardController } from './routes/dashboard.controller';
import { EventsController } from './routes/events.controller';
import { ExportController } from './routes/export.controller';
import { HealthController } from './routes/health.controller';
import { OperationsController } from './routes/operations.controller';
import { Services } from './services';

@Module({
  imports: [BrokerModule, AuthModule, GovernanceModule, LogModule, RuntimeModule],
  controllers: [EventsController, ExportController, OperationsController, HealthController, DashboardController],
  providers: [
    Services,
    GatewayShares,
    AppendBatcher,
    IntakeGuard,
    ProblemFilter,
    LiveStreams,
    StreamCounts,
    TrustWatch,
  ],
})
export class GatewayModule {}
