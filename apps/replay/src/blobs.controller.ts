import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { BlobIndex, BlobReader } from '#blobs';
import { limits, pastTheEnd, Refused } from '#domain';
import { Policies } from '#governance';
import { Histories } from '#projections';
import { type Call, GatewayOperation, Operation, type TransferCall } from '#runtime';
import { internal, pack, transferFraming, Verbatim } from '#wire';
import { ALL_GENERATIONS, confine, readableOf } from './generation-span';

const partAt = (offset: number) => Math.floor(offset / limits.blobPartBytes);

@Controller()
export class BlobsController {
  constructor(
    private readonly histories: Histories,
    private readonly policies: Policies,
    private readonly index: BlobIndex,
    private readonly reader: BlobReader,
  ) {}

  @Operation('blob.read')
  async read(@Payload() call: Call<'blob.read'>) {
    const { data, ...about } = await this.readPiece(call);
    return { ...about, data: data.toString('base64') };
  }

  /** Piece 0 only asks about the blob, and piece 1 is the last before the gateway has to answer. */
  @GatewayOperation(internal.transfer('blob.read'), 'blob.read', transferFraming)
  async readForGateway(@Payload() call: TransferCall<'blob.read'>) {
    const { data, ...about } = await this.readPiece(call, { checkAhead: call.arrival.piece === 1 });
    return new Verbatim(pack(about, [data]));
  }

  private async readPiece(call: Call<'blob.read'>, { checkAhead = false } = {}) {
    const [key, { id, offset = 0, length = limits.blobBytes }] = [call.grant.session, call.request];
    await this.refuseUnlessReadable(call);
    try {
      const [first, last] = [partAt(offset), partAt(offset + length - 1)];
      if (checkAhead && last > first) await this.reader.checkAhead(key, id, first + 1, last);
      const { blob, part } = await this.reader.read(key, id, length > 0 ? first : undefined);
      if (offset > 0 && offset >= blob.bytes) throw pastTheEnd(blob.bytes);
      const start = offset % limits.blobPartBytes;
      return {
        id,
        bytes: blob.bytes,
        content_type: blob.content_type,
        offset,
        data: part.subarray(start, start + length),
      };
    } catch (error) {
      // It is no loss if it has just been removed.
      if (error instanceof Refused && error.refusal.code === 'DATA_LOSS') await this.refuseUnlessReadable(call);
      throw error;
    }
  }

  /** For every piece anew, so that a redaction or a revocation also ends a download that is under way. */
  private async refuseUnlessReadable({ grant, request: { id } }: Call<'blob.read'>): Promise<void> {
    const [key, { readGrant }] = [grant.session, grant.caller];
    const { retention } = await this.policies.of(key);
    const isNamed = () =>
      this.histories.read(key, async (history, { position }) => {
        const generations = confine(readGrant, history?.session, undefined) ?? ALL_GENERATIONS;
        const first = history && (await history.firstBlob(id, await readableOf(history, generations, retention)));
        return { named: first === id, position };
      });

    const { named, position } = await isNamed();
    if (named) return;
    // An append may have named it between the two looks.
    if (!readGrant && ((await this.index.isFresh(key, position, id)) || (await isNamed()).named)) return;
    throw new Refused({ code: 'NOT_FOUND', detail: 'The session has no such blob.' });
  }
}
