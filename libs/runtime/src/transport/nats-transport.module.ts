import { type INestMicroservice, Module } from '@nestjs/common';
import { BrokerModule } from '#broker';
import { GovernanceModule } from '#governance';
import type { Probe } from '../health';
import { RuntimeModule } from '../runtime.module';
import { CallAudit } from './call-audit';
import { CallPipe } from './call.pipe';
import { FailureFilter } from './failure.filter';
import { AccessGuard, CallerGuard, SharesGuard } from './guards';
import { NatsServer } from './nats-server';
import { RequestShares } from './request-shares';

@Module({
  imports: [BrokerModule, GovernanceModule, RuntimeModule],
  providers: [NatsServer, RequestShares, CallAudit, CallerGuard, SharesGuard, AccessGuard, FailureFilter],
})
export class NatsTransportModule {}

/** `probes` has the services that this process runs. Providers such as `APP_GUARD` would apply to HTTP too. */
export function useTransport(app: INestMicroservice, probes: ReadonlyMap<string, Probe>): void {
  app.get(NatsServer).services = probes;
  app.useGlobalGuards(app.get(CallerGuard), app.get(SharesGuard), app.get(AccessGuard));
  app.useGlobalPipes(new CallPipe());
  app.useGlobalFilters(app.get(FailureFilter));
}
