import { Module } from '@nestjs/common';
import { AppendBatcher } from './append-batcher';
import { GatewayShares } from './gateway-shares';
import { Intake } from './http/intake';
import { LiveStreams } from './live/live-streams';
import { AdminController } from './routes/admin.controller';
import { DashboardController } from './routes/dashboard.controller';
import { EventsController } from './routes/events.controller';
import { HealthController } from './routes/health.controller';
import { SessionsController } from './routes/sessions.controller';
import { Services } from './services';

@Module({
  controllers: [EventsController, SessionsController, AdminController, HealthController, DashboardController],
  providers: [Services, GatewayShares, Intake, AppendBatcher, LiveStreams],
})
export class GatewayModule {}
