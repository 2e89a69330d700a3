import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import {
  type BatchedAnswer,
  type BatchedAppend,
  Failure,
  internal,
  pack,
  parseKeepingRaw,
  RAW_DATA_PATH,
  refuseEnvelopeFields,
  unpack,
  Verbatim,
} from '#contracts';
import { Admission, type Arrival, type Call, type GatewayMessage, GatewayOperation, Operation } from '#runtime';
import { Appends } from './appends';

@Controller()
export class AppendController {
  constructor(
    private readonly appends: Appends,
    private readonly admission: Admission,
  ) {}

  @Operation('events.append')
  append(@Payload() { grant, request }: Call<'events.append'>) {
    return this.appends.append(grant.session, request);
  }

  /** Each append is admitted and answered by itself. The answers that are ready in one tick go out together. */
  @GatewayOperation(internal.appendBatch, 'events.append')
  async appendBatch(@Payload() message: GatewayMessage): Promise<void> {
    const { header: appends, payload } = unpack<BatchedAppend[]>(message.bytes);
    const ready: BatchedAnswer[] = [];
    const flush = (shareKey: string) =>
      void message.answer(new Verbatim(pack(ready.splice(0), [])), shareKey).catch(() => undefined);

    let at = 0;
    const serving = appends.map((append, index) => {
      const body = payload.subarray(at, (at += append.bodyBytes));
      const arrival: Arrival<'events.append'> = {
        operation: 'events.append',
        requestId: append.requestId,
        token: append.token,
        bytes: body.length,
        fields: () => fieldsOf(append, body),
        answer(result, shareKey) {
          const [status, json] = result instanceof Failure ? [result.problem.status, result.problem] : [200, result];
          if (ready.push([index, status, JSON.stringify(json)]) === 1) process.nextTick(flush, shareKey);
        },
      };
      return this.admission.serve(arrival, (call) => this.append(call));
    });
    await Promise.all(serving);
  }
}

function fieldsOf({ ref, principal, key }: BatchedAppend, body: Buffer): Record<string, unknown> {
  const fields = refuseEnvelopeFields(parseKeepingRaw(body, RAW_DATA_PATH));
  fields.ref = ref;
  if (principal !== undefined) fields.principal = principal;
  if (key !== undefined) fields.idempotency_key = key;
  return fields;
}
