/* eslint-disable @typescript-eslint/no-explicit-any -- specs look into answers freely */
import { type IncomingHttpHeaders, type IncomingMessage, request } from 'node:http';
import { buffer } from 'node:stream/consumers';

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
  /** Parsed, if the answer is JSON. */
  body: any;
}

export interface Request {
  /** A list repeats its parameter, and `undefined` leaves it out. */
  query?: Record<string, unknown>;
  /** `undefined` leaves a header out. */
  headers?: Record<string, string | undefined>;
  /** A string or a Buffer is sent as it is, and anything else as JSON. */
  body?: unknown;
}

const defined = (fields: object) => Object.entries(fields).filter(([, value]) => value !== undefined);

/** Resolves once the headers are in. Unlike `fetch`, it sends the path exactly as it is given. */
export function open(url: string, method: string, path: string, { query = {}, headers, body }: Request = {}) {
  const pairs = defined(query).flatMap(([name, value]) => [value].flat().map((one) => [name, String(one)]));
  const search = new URLSearchParams(pairs).toString();
  const sent = body === undefined || typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body);
  const content = sent !== undefined && {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(sent),
  };
  return new Promise<IncomingMessage>((resolve, reject) => {
    const options = {
      method,
      path: search ? `${path}?${search}` : path,
      headers: Object.fromEntries(defined({ ...content, ...headers })),
    };
    request(url, options, resolve).on('error', reject).end(sent);
  });
}

export async function answerOf(response: IncomingMessage): Promise<Answer> {
  const text = (await buffer(response)).toString();
  const isJson = text !== '' && /^application\/(problem\+)?json/.test(response.headers['content-type'] ?? '');
  const body = isJson ? JSON.parse(text) : undefined;
  return { status: response.statusCode as number, headers: response.headers, text, body };
}

/** The body of a success. Throws on anything else. */
export async function ok(pending: Answer | Promise<Answer>): Promise<any> {
  const { status, text, body } = await pending;
  if (status >= 300) throw new Error(`Refused with ${status}: ${text.slice(0, 1000)}`);
  return body;
}

/** The body of a refusal, which holds `status` and `code`. Throws on anything else. */
export async function refusal(pending: Answer | Promise<Answer>): Promise<any> {
  const { status, headers, text, body } = await pending;
  if (status !== body?.status || !headers['content-type']?.startsWith('application/problem+json')) {
    throw new Error(`Expected a problem, and got ${status}: ${text.slice(0, 1000)}`);
  }
  return body;
}
