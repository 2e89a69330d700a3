import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { BlobIndex, Uploads } from '#blobs';
import { invalid, Refused } from '#domain';
import { type Call, GatewayOperation, Operation } from '#runtime';
import { internal, transferFraming } from '#wire';

@Controller()
export class BlobsController {
  constructor(
    private readonly uploads: Uploads,
    private readonly index: BlobIndex,
  ) {}

  @Operation('blob.part')
  part(@Payload() call: Call<'blob.part'>) {
    return this.partFromGateway(decoded(call));
  }

  @Operation('blob.upload')
  upload(@Payload() call: Call<'blob.upload'>) {
    return this.uploadFromGateway(decoded(call));
  }

  @Operation('blob.abort')
  async abort(@Payload() { grant, request: { upload } }: Call<'blob.abort'>) {
    await this.index.abort({ ...grant.session, upload });
    return {};
  }

  @GatewayOperation(internal.transfer('blob.part'), 'blob.part', transferFraming)
  async partFromGateway(@Payload() { grant, request }: Call<'blob.part'>) {
    return { upload: await this.uploads.add(grant.session, request) };
  }

  @GatewayOperation(internal.transfer('blob.upload'), 'blob.upload', transferFraming)
  async uploadFromGateway(@Payload() { grant, request }: Call<'blob.upload'>) {
    const { content_type: given = 'application/octet-stream' } = request;
    const { id, bytes, content_type } = await this.uploads.finish(grant.session, request, given);
    return { id, bytes, content_type };
  }
}

/** Node's decoder passes over what is not base64, which would store other bytes than were meant. */
function decoded<Given extends Call<'blob.part'>>(call: Given): Given {
  const json = call.request.data.toString();
  const text = json.startsWith('"') ? (JSON.parse(json) as string) : undefined;
  const data = Buffer.from(text ?? '', 'base64');
  if (data.toString('base64') !== text)
    throw new Refused(invalid('data must be a string of base64, with its padding.'));
  return { ...call, request: { ...call.request, data } };
}
