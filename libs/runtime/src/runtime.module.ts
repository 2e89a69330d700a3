import { Module } from '@nestjs/common';
import { TerminusModule } from '@nestjs/terminus';
import { AuthModule, TokenVerifier } from '#auth';
import { BrokerModule, Bus, Host } from '#broker';
import { GovernanceModule } from '#governance';
import { WriterModule } from '#log';
import { Authenticator } from './authenticator';
import { CanWrite } from './can-write';
import { Health } from './health';
import { SessionEditor } from './session-editor';
import { Sweepers } from './sweepers';
import { traceRequest } from './tracing/nats-spans';
import { Tracing } from './tracing/tracing';

/** What every service has, the gateway too. */
@Module({
  imports: [BrokerModule, AuthModule, GovernanceModule, TerminusModule.forRoot({ logger: false })],
  providers: [Authenticator, Health, Sweepers],
  exports: [Authenticator, Health, Sweepers],
})
export class RuntimeModule {
  constructor(tracing: Tracing, bus: Bus, verifier: TokenVerifier, host: Host) {
    if (tracing.on) bus.trace = traceRequest;
    verifier.keepProviderKeysFresh(host.stopping);
  }
}

/** What the services that write have in common. */
@Module({
  imports: [BrokerModule, GovernanceModule, WriterModule],
  providers: [CanWrite, SessionEditor],
  exports: [WriterModule, CanWrite, SessionEditor],
})
export class WritingModule {}
