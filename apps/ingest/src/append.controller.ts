import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { type Call, GatewayOperation, Operation } from '#runtime';
import { appendBatchFraming, internal } from '#wire';
import { Appends } from './appends';

@Controller()
export class AppendController {
  constructor(private readonly appends: Appends) {}

  @Operation('events.append')
  append(@Payload() { grant, request }: Call<'events.append'>) {
    return this.appends.append(grant.session, request);
  }

  @GatewayOperation(internal.appendBatch, 'events.append', appendBatchFraming)
  appendFromGateway(@Payload() { grant, request }: Call<'events.append'>) {
    return this.appends.append(grant.session, request);
  }
}
