import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { Observable } from 'rxjs';
import {
  type BatchedAnswer,
  type BatchedAppend,
  internal,
  pack,
  parseKeepingRaw,
  RAW_DATA_PATH,
  refuseEnvelopeFields,
  unpack,
  Verbatim,
} from '#contracts';
import { Admission, type Call, GatewayOperation, Operation, type Trace } from '#runtime';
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
  appendBatch(@Payload() bytes: Buffer): Observable<Verbatim> {
    const { header: appends, payload } = unpack<BatchedAppend[]>(bytes);
    return new Observable((subscriber) => {
      let ready: BatchedAnswer[] = [];
      let unanswered = appends.length;
      const flush = () => {
        subscriber.next(new Verbatim(pack(ready, [])));
        unanswered -= ready.length;
        ready = [];
        if (unanswered === 0) subscriber.complete();
      };

      let at = 0;
      appends.forEach((append, index) => {
        const body = payload.subarray(at, (at += append.bodyBytes));
        void this.answer(index, append, body).then((answer) => ready.push(answer) === 1 && process.nextTick(flush));
      });
    });
  }

  private async answer(index: number, append: BatchedAppend, body: Buffer): Promise<BatchedAnswer> {
    const trace: Trace = { operation: 'events.append', requestId: append.requestId, startedAtMs: performance.now() };
    const readFields = () => {
      const fields = refuseEnvelopeFields(parseKeepingRaw(body, RAW_DATA_PATH));
      fields.ref = append.ref;
      if (append.principal !== undefined) fields.principal = append.principal;
      if (append.key !== undefined) fields.idempotency_key = append.key;
      return fields;
    };
    try {
      const receipt = await this.append(await this.admission.admit('events.append', append.token, readFields));
      this.admission.succeeded(trace);
      return [index, 200, JSON.stringify(receipt)];
    } catch (error) {
      const problem = this.admission.failed(trace, error);
      return [index, problem.status, JSON.stringify(problem)];
    }
  }
}
