import { badResponse, invalidRequest, refusal, tooLarge, unavailable } from '../errors';
import { decodeObject, withMember } from '../event-codec';
import { childTexts, isRecord, memberText } from '../json-text';
import { abortable } from '../waiting';
import { encodeFields, type FrameText, type Request, type Transport } from './transport';

/** The part of a `nats` connection that the SDK uses. The caller opens and closes it. */
export interface NatsRequester {
  request(subject: string, payload: Uint8Array, options: { timeout: number }): Promise<{ data: Uint8Array }>;
}

/** The server answers a request for frames after 10 s at the latest. */
const STREAM_TIMEOUT_MS = 15_000;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** Speaks the NestJS envelope itself, because a `ClientProxy` would parse `data` and round its numbers. */
export class NatsTransport implements Transport {
  private sent = 0;

  constructor(private readonly connection: NatsRequester) {}

  call(request: Request, timeoutMs: number): Promise<string> {
    return this.exchange(`sessionlog.v1.${request.operation}`, request, timeoutMs);
  }

  /** The server holds each request until it has frames, and sends none that were not asked for. */
  async *follow(request: Request): AsyncGenerator<FrameText[]> {
    const { subject } = decodeObject(await this.call({ ...request, operation: 'events.follow' }, STREAM_TIMEOUT_MS));
    if (typeof subject !== 'string') throw badResponse('The answer does not name a stream');
    const ask = (batch?: number) => this.exchange(subject, { ...request, fields: { batch } }, STREAM_TIMEOUT_MS);
    try {
      for (let batch = 1; ; batch++) yield childTexts(memberText(await ask(batch), 'frames') ?? '').map(frameText);
    } finally {
      // Asking for no batch hangs up. If that is lost, the server ends the stream by itself.
      ask().catch(() => undefined);
    }
  }

  private async exchange(pattern: string, { fields, list, token, signal }: Request, timeoutMs: number) {
    const head = JSON.stringify({ id: String(++this.sent), pattern });
    const envelope = withMember(head, 'data', encodeFields({ ...fields, token }, list));
    const text = await abortable(this.request(pattern, envelope, timeoutMs), signal);

    const { response, err } = decodeObject(text);
    if (err !== undefined && err !== null) throw unavailable(`The service behind ${pattern} failed`, err);
    if (!isRecord(response) || typeof response.ok !== 'boolean') throw badResponse('The reply has no result');
    if (!response.ok) throw refusal(response.error);
    return memberText(memberText(text, 'response') ?? '', 'data') ?? '';
  }

  private async request(subject: string, envelope: string, timeout: number): Promise<string> {
    try {
      const reply = await this.connection.request(subject, encoder.encode(envelope), { timeout });
      return decoder.decode(reply.data);
    } catch (cause) {
      const { code, message } = cause as Error & { code?: string };
      if (code === 'MAX_PAYLOAD_EXCEEDED') throw tooLarge('The request is larger than NATS allows');
      if (code === 'PERMISSIONS_VIOLATION') throw invalidRequest(`${message}. Check the user's inboxPrefix`, cause);
      throw unavailable(code === '503' ? `No service answers ${subject}` : `${subject} failed: ${message}`, cause);
    }
  }
}

function frameText(frame: string): FrameText {
  return { name: memberText(frame, 'frame')?.slice(1, -1) ?? '', data: memberText(frame, 'data') ?? '' };
}
