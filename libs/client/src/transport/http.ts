import { createParser } from 'eventsource-parser';
import { chunksIn } from '../bytes';
import { badResponse, invalidRequest, isSessionlogError, refusal, unavailable } from '../errors';
import { tryParse } from '../json-text';
import { OPERATIONS } from './operations';
import { type BlobPiece, encodeFields, type FrameText, type Request, type Transport } from './transport';

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

const IN_HEADERS = ['idempotency_key', 'if_match'];
const VISIBLE_ASCII = /^[!-~]+$/;

export class HttpTransport implements Transport {
  private readonly base: string;

  constructor(
    url: string,
    private readonly fetch: Fetch = (target, init) => globalThis.fetch(target, init),
  ) {
    // A path alone serves a page on the gateway's own origin.
    if (!/^(https?:\/\/[^/]|\/|$)/i.test(url))
      throw new TypeError(`The URL must start with http:// or https://: ${url}`);
    this.base = url.replace(/\/+$/, '');
  }

  async call(request: Request): Promise<string> {
    try {
      return await (await this.send(request, 'application/json')).text();
    } catch (error) {
      throw this.explain(error, request.signal);
    }
  }

  async *follow(request: Request): AsyncGenerator<FrameText[]> {
    const frames: FrameText[] = [];
    const parser = createParser({ onEvent: ({ event = 'event', data }) => frames.push({ name: event, data }) });
    for await (const text of this.stream(request, 'text/event-stream')) {
      parser.feed(text);
      yield frames.splice(0);
    }
  }

  async *stream(request: Request, accept: string): AsyncGenerator<string> {
    try {
      const response = await this.send(request, accept);
      if (!response.body || response.headers.get('content-type')?.includes('html')) {
        throw badResponse(`The answer is not ${accept}`);
      }
      const decoder = new TextDecoder();
      for await (const chunk of chunksIn(response.body)) yield decoder.decode(chunk, { stream: true });
    } catch (error) {
      throw this.explain(error, request.signal);
    }
  }

  async upload(request: Request, body: Uint8Array | Blob | ReadableStream<Uint8Array>): Promise<string> {
    const { content_type: type = 'application/octet-stream', ...fields } = request.fields;
    if (typeof type !== 'string' || !/^[ -~]+$/.test(type))
      throw invalidRequest('content_type must be ASCII, and not empty');
    // To be able to follow a redirect, fetch would keep a copy of all that it sends.
    const init = { body, duplex: 'half', redirect: 'error', window: null } as RequestInit;
    try {
      return await (await this.send({ ...request, fields }, 'application/json', { 'content-type': type }, init)).text();
    } catch (error) {
      throw this.explain(error, request.signal);
    }
  }

  async *download(request: Request): AsyncGenerator<BlobPiece> {
    const { offset, length, ...fields } = request.fields as { offset: number; length?: number };
    const range = offset > 0 || length ? { range: `bytes=${offset}-${length ? offset + length - 1 : ''}` } : undefined;
    try {
      const { headers, status, body } = await this.send({ ...request, fields }, '*/*', range);
      const about = {
        bytes: Number(headers.get('x-blob-bytes') ?? NaN),
        content_type: headers.get('content-type') ?? '',
      };
      if (Number.isNaN(about.bytes) || (range && status !== 206)) throw badResponse('The answer is not the blob');
      yield { ...about, data: new Uint8Array() };
      for await (const data of body ? chunksIn(body) : []) yield { ...about, data };
    } catch (error) {
      throw this.explain(error, request.signal);
    }
  }

  private async send(
    request: Request,
    accept: string,
    more?: Record<string, string>,
    init?: RequestInit,
  ): Promise<Response> {
    const { method, target, body } = locate(request);
    const headers: Record<string, string> = { accept, authorization: `Bearer ${headerValue('token', request.token)}` };
    const key = request.fields.idempotency_key;
    if (key != null) headers['idempotency-key'] = headerValue('idempotency_key', key);
    const tag = request.fields.if_match;
    if (tag != null) headers['if-match'] = headerValue('if_match', tag);
    if (body !== undefined) headers['content-type'] = 'application/json';

    // Called on its own, because a browser's fetch refuses any other `this`.
    const { fetch } = this;
    const response = await fetch(this.base + target, {
      method,
      headers: { ...headers, ...more },
      body,
      signal: request.signal,
      ...init,
    });
    if (response.ok) return response;
    throw refusal(tryParse(await response.text()), response.status, retryAfterMs(response));
  }

  private explain(error: unknown, signal: AbortSignal): unknown {
    if (signal.aborted) return signal.reason;
    if (isSessionlogError(error)) return error;
    const { message, cause } = error as Error & { cause?: { code?: string; message?: string } };
    return unavailable(`Cannot reach ${this.base || 'the server'}: ${cause?.message || cause?.code || message}`, error);
  }
}

function locate({ operation, fields, list }: Request): { method: string; target: string; body?: string } {
  const { route, query = [] } = OPERATIONS[operation];
  if (!route) throw invalidRequest(`${operation} is only available over NATS`);
  const [method = '', template = ''] = route.split(' ');
  const hasBody = ['POST', 'PUT', 'PATCH'].includes(method);

  const path = template.replace(/\{(\w+)\}/g, (_, name: string) => pathSegment(name, fields[name]));
  const parameters: string[] = [];
  const body: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(fields)) {
    if (IN_HEADERS.includes(name) || template.includes(`{${name}}`)) continue;
    if (hasBody && !query.includes(name)) body[name] = value;
    else if (value != null) parameters.push(...[value].flat().map((item) => `${name}=${escape(name, item)}`));
  }
  const target = parameters.length > 0 ? `${path}?${parameters.join('&')}` : path;
  return { method, target, body: hasBody ? encodeFields(body, list) : undefined };
}

function pathSegment(name: string, value: unknown): string {
  // A URL resolves these away, escaped or not, and the request would reach another route.
  if (typeof value !== 'string' || ['', '.', '..'].includes(value)) {
    throw invalidRequest(`${name} must be a string other than "", "." and ".."`);
  }
  return escape(name, value);
}

function escape(name: string, value: unknown): string {
  try {
    return encodeURIComponent(value as string);
  } catch (cause) {
    throw invalidRequest(`${name} must be well-formed Unicode`, cause);
  }
}

/** Left to fetch, a bad value would look like a network error, and a token would be quoted in its message. */
function headerValue(name: string, value: unknown): string {
  if (typeof value === 'string' && VISIBLE_ASCII.test(value)) return value;
  throw invalidRequest(`${name} must be visible ASCII, and not empty`);
}

function retryAfterMs(response: Response): number | undefined {
  const header = response.headers.get('retry-after');
  if (!header) return undefined;
  const ms = /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms >= 0 ? ms : undefined;
}
