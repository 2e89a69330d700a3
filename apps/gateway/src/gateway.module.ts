import { Module } from '@nestjs/common';
import { AuthModule } from '#auth';
import { BrokerModule } from '#broker';
import { LiveModule } from '#live';
import { RuntimeModule } from '#runtime';
import { GatewayShares } from './gateway-shares';
import { IntakeGuard } from './http/intake.guard';
import { ProblemFilter } from './http/problems';
import { BlobsController } from './routes/blobs.controller';
import { DashboardController } from './routes/dashboard.controller';
import { EventsController } from './routes/events.controller';
import { ExportController } from './routes/export.controller';
import { HealthController } from './routes/health.controller';
import { OperationsController } from './routes/operations.controller';
import { PolicyController } from './routes/policy.controller';
import { Services } from './services';
import { WriteBatcher } from './write-batcher';

@Module({
  imports: [BrokerModule, AuthModule, LiveModule, RuntimeModule],
  controllers: [
    EventsController,
    BlobsController,
    ExportController,
    PolicyController,
    OperationsController,
    HealthController,
    DashboardController,
  ],
  providers: [Services, GatewayShares, WriteBatcher, IntakeGuard, ProblemFilter],
})
export class GatewayModule {}
