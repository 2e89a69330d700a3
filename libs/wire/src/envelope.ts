import { type OperationName, operationSubject, specOf } from '#contracts';
import { invalid, isRecord, limits, Refused, tooLarge } from '#domain';
import { type JsonPath, outline, parseJson, parseKeepingRaw } from '#json';
import type { Framing } from './arrival';
import { encodeReply, GATEWAY_REQUEST_ID } from './replies';

/** NestJS's request, `{ id, pattern, data }`, taken apart. */
interface Envelope {
  /** NestJS would take a request without an id for an event, and never answer it. */
  readonly id: string | number;
  readonly token: unknown;
  readonly requestId: unknown;
  /** Why it is malformed, which the caller can be told because `id` is known. */
  readonly refusal?: Refused;
  /** The members of `data` but those above. */
  fields(): Record<string, unknown>;
}

/** What the envelope and the token may add to the largest request. */
const ENVELOPE_BYTES = limits.tokenChars + 4096;
/** The gateway adds the query to a body, and JSON's escapes to both. */
const MOST_FIELDS_BYTES = 2 * limits.fieldsBytes;
/** A larger request is only looked through for its token, until that has been checked. */
const PARSED_AT_ONCE_BYTES = 16 * 1024;
const MOST_ID_CHARS = 1024;
const OUTSIDE_THE_FIELDS = new Set(['id', 'data', 'token', 'request_id']);

/** What callers send, on `sessionlog.v1.*`. */
export const envelopeFraming: Framing = (message, respond, operation) => {
  const { id, ...request } = openEnvelope(message, specOf(operation).rawPath);
  const answer = (result: unknown, shareKey: string) =>
    respond(encodeReply(id, result), shareKey, id === GATEWAY_REQUEST_ID);
  return [{ bytes: message.length, answer, ...request }];
};

/** The gateway is one more caller. */
export function gatewayEnvelope(operation: OperationName, data: object): string {
  return JSON.stringify({ id: GATEWAY_REQUEST_ID, pattern: operationSubject(operation), data });
}

const GATEWAY_START = Buffer.from(`{"id":"${GATEWAY_REQUEST_ID}",`);

export function isGatewayEnvelope(message: Buffer): boolean {
  return message.subarray(0, GATEWAY_START.length).equals(GATEWAY_START);
}

function openEnvelope(bytes: Buffer, rawPath: JsonPath | undefined): Envelope {
  const parse = (): unknown => (rawPath ? parseKeepingRaw(bytes, ['data', ...rawPath]) : parseJson(bytes));
  const mostBytes = rawPath ? limits.requestBytes : MOST_FIELDS_BYTES;
  const small = bytes.length <= PARSED_AT_ONCE_BYTES;
  let seen: unknown;
  try {
    seen = small ? parse() : outlineOf(bytes);
    if (bytes.length > mostBytes + ENVELOPE_BYTES)
      throw tooLarge(`This request may have ${mostBytes} bytes.`, mostBytes);
    // Of an append that is not JSON, parsing says where.
    const { token, request_id: requestId } = dataOf((seen ??= rawPath ? parse() : undefined));
    const fields = () => {
      const { token, request_id, ...rest } = dataOf(small ? seen : parse());
      return rest;
    };
    return { id: idOf(seen), token, requestId, fields };
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    const id = idOf(seen ?? (small ? parseJson(bytes) : undefined));
    return { id, token: undefined, requestId: undefined, refusal: error, fields: () => ({}) };
  }
}

function dataOf(envelope: unknown): Record<string, unknown> {
  if (isRecord(envelope) && isRecord(envelope.data)) return envelope.data;
  throw new Refused(invalid('The request must be { id, pattern, data }, with an object as data.'));
}

function outlineOf(bytes: Buffer): unknown {
  try {
    return outline(bytes, OUTSIDE_THE_FIELDS);
  } catch {
    return undefined;
  }
}

function idOf(envelope: unknown): string | number {
  const id = isRecord(envelope) ? envelope.id : undefined;
  return typeof id === 'number' || (typeof id === 'string' && id.length <= MOST_ID_CHARS) ? id : '';
}
