import { type OperationName, refuseEnvelopeFields, specOf } from '#contracts';
import { parseKeepingRaw } from '#json';
import type { Framing, TraceCarrier } from './arrival';
import { unpack } from './internal';
import { Failure } from './replies';

/** An append, or a draft's chunks, as HTTP delivered it. Only ingest looks into its body. */
export interface BatchedWrite {
  readonly token: string;
  readonly requestId: string;
  readonly ref: string;
  readonly principal?: unknown;
  readonly key?: unknown;
  readonly bodyBytes: number;
  readonly trace?: TraceCarrier;
}

/**
 * Each write is answered as soon as it can be, so that a slow one holds up no other of its batch. The answers that are
 * ready in one tick go out together, a line each: the write's index, the status, and the body.
 */
export const writeBatchFraming: Framing = (message, respond, operation) => {
  const { header: writes, payload } = unpack<BatchedWrite[]>(message);
  const ready: string[] = [];
  const flush = (shareKey: string) =>
    void respond(Buffer.from(ready.splice(0).join('\n')), shareKey, true).catch(() => undefined);

  let at = 0;
  return writes.map((write, index) => {
    const body = payload.subarray(at, (at += write.bodyBytes));
    return {
      requestId: write.requestId,
      token: write.token,
      bytes: body.length,
      trace: write.trace,
      fields: () => fieldsOfWrite(operation, write, body),
      answer(result, shareKey) {
        const [status, json] = result instanceof Failure ? [result.problem.status, result.problem] : [200, result];
        if (ready.push(`${index} ${status} ${JSON.stringify(json)}`) === 1) process.nextTick(flush, shareKey);
      },
    };
  });
};

export function readBatchAnswers(reply: Buffer): { index: number; status: number; body: string }[] {
  return reply
    .toString()
    .split('\n')
    .map((line) => {
      const statusAt = line.indexOf(' ') + 1;
      const bodyAt = line.indexOf(' ', statusAt) + 1;
      return {
        index: Number(line.slice(0, statusAt)),
        status: Number(line.slice(statusAt, bodyAt)),
        body: line.slice(bodyAt),
      };
    });
}

function fieldsOfWrite(
  operation: OperationName,
  { ref, principal, key }: BatchedWrite,
  body: Buffer,
): Record<string, unknown> {
  const fields = refuseEnvelopeFields(parseKeepingRaw(body, specOf(operation).rawPath ?? []));
  fields.ref = ref;
  if (principal !== undefined) fields.principal = principal;
  if (key !== undefined) fields.idempotency_key = key;
  return fields;
}
