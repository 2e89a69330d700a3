import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { type Call, GatewayOperation, Operation } from '#runtime';
import { internal, writeBatchFraming } from '#wire';
import { DraftWriter } from './draft-writer';

@Controller()
export class DraftsController {
  constructor(private readonly drafts: DraftWriter) {}

  @Operation('draft.write')
  write(@Payload() { grant, request }: Call<'draft.write'>) {
    return this.drafts.write(grant.session, request);
  }

  @GatewayOperation(internal.writeBatch['draft.write'], 'draft.write', writeBatchFraming)
  writeFromGateway(@Payload() { grant, request }: Call<'draft.write'>) {
    return this.drafts.write(grant.session, request);
  }
}
