import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { type Call, GatewayOperation, Operation } from '#runtime';
import { internal, writeBatchFraming } from '#wire';
import { Appends } from './appends';

@Controller()
export class AppendController {
  constructor(private readonly appends: Appends) {}

  @Operation('events.append')
  append(@Payload() { grant, request }: Call<'events.append'>) {
    return this.appends.append(grant.session, request);
  }

  @GatewayOperation(internal.writeBatch['events.append'], 'events.append', writeBatchFraming)
  appendFromGateway(@Payload() { grant, request }: Call<'events.append'>) {
    return this.appends.append(grant.session, request);
  }
}
