import { parseKeepingRaw, RAW_DATA_PATH, tooLarge } from '#contracts';
import { invalid, isRecord, limits, Refused } from '#domain';

/** NestJS's request, `{ id, pattern, data }`, taken apart. */
export interface Envelope {
  readonly id: unknown;
  readonly requestId?: unknown;
  /** Throws the refusal if the request is malformed, which the caller can be told because `id` is known. */
  payload(): Record<string, unknown>;
}

/** What the envelope and the token may add to the largest request. */
const ENVELOPE_BYTES = limits.tokenChars + 4096;
const MOST_ID_CHARS = 1024;

export function openEnvelope(bytes: Buffer, holdsEvents: boolean): Envelope {
  try {
    if (bytes.length > limits.requestBytes + ENVELOPE_BYTES) {
      throw tooLarge(`A request may have ${limits.requestBytes} bytes.`, limits.requestBytes);
    }
    const envelope = holdsEvents ? parseKeepingRaw(bytes, ['data', ...RAW_DATA_PATH]) : parseLoosely(bytes);
    const data = isRecord(envelope) ? envelope.data : undefined;
    if (!isRecord(data))
      throw new Refused(invalid('The request must be { id, pattern, data }, with an object as data.'));
    return { id: idOf(envelope), requestId: data.request_id, payload: () => data };
  } catch (error) {
    return {
      id: idOf(parseLoosely(bytes)),
      payload() {
        throw error;
      },
    };
  }
}

function parseLoosely(bytes: Buffer): unknown {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
}

/** NestJS would take a request without an id for an event, and never answer it. */
function idOf(envelope: unknown): string | number {
  const id = isRecord(envelope) ? envelope.id : undefined;
  return typeof id === 'number' || (typeof id === 'string' && id.length <= MOST_ID_CHARS) ? id : '';
}
