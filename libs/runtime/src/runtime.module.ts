import { Module } from '@nestjs/common';
import { TerminusModule } from '@nestjs/terminus';
import { AuthModule } from '#auth';
import { BrokerModule } from '#broker';
import { GovernanceModule } from '#governance';
import { WriterModule } from '#log';
import { Authenticator } from './authenticator';
import { CanWrite } from './can-write';
import { Health } from './health';
import { SessionEditor } from './session-editor';
import { Sweepers } from './sweepers';

/** What every service has, the gateway too. */
@Module({
  imports: [BrokerModule, AuthModule, GovernanceModule, TerminusModule.forRoot({ logger: false })],
  providers: [Authenticator, Health, Sweepers],
  exports: [Authenticator, Health, Sweepers],
})
export class RuntimeModule {}

/** What the services that write have in common. */
@Module({
  imports: [BrokerModule, GovernanceModule, WriterModule],
  providers: [CanWrite, SessionEditor],
  exports: [WriterModule, CanWrite, SessionEditor],
})
export class WritingModule {}
