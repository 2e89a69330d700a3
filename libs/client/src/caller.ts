import type { Answers } from './api.generated';
import { invalidRequest, isSessionlogError, unavailable, type SessionlogError } from './errors';
import { decodeObject } from './event-codec';
import { HttpTransport, type Fetch } from './transport/http';
import { NatsTransport, type NatsRequester } from './transport/nats';
import { OPERATIONS, type Operation } from './transport/operations';
import type { FrameText, RawList, Request, Transport } from './transport/transport';
import type { CallOptions } from './types/events';
import { abortable, Scope, sleep } from './waiting';

export type GetToken = () => string | Promise<string>;

export interface RetryOptions {
  /** Tries in all, the first included. Default: 6. */
  attempts?: number;
  /** The first pause, which then doubles, with jitter. Default: 200. */
  minDelayMs?: number;
  /** Default: 5,000. */
  maxDelayMs?: number;
}

export type Endpoint =
  { url: string; fetch?: Fetch; nats?: undefined } | { nats: NatsRequester; url?: undefined; fetch?: undefined };

export type Credentials =
  | { token: string; getToken?: undefined }
  | {
      /** Called before each request and each reconnection, so cache the token in it if getting one is slow. */
      getToken: GetToken;
      token?: undefined;
    };

export interface Tuning {
  /** The principal of session calls that name none. */
  principal?: string;
  retry?: RetryOptions;
  /** For each try. Default: 30,000. `erasePrincipal` and `fork` wait five minutes at least. */
  timeoutMs?: number;
}

export type ClientOptions = Endpoint & Credentials & Tuning;

export type Fields = CallOptions & { getToken?: GetToken } & Record<string, unknown>;

/** Three of the server's heartbeats. */
const STREAM_SILENCE_MS = 45_000;
const MAX_RETRY_AFTER_MS = 60_000;

/** What every call shares: the token, the deadline and the retries. */
export class Caller {
  private readonly transport: Transport;
  private readonly timeoutMs: number;
  private readonly retry: Required<RetryOptions>;

  constructor(private readonly options: ClientOptions) {
    const { url, fetch, nats, token, getToken, timeoutMs = 30_000 } = options;
    const { attempts = 6, minDelayMs = 200, maxDelayMs = 5_000 } = options.retry ?? {};
    if (!token && !getToken) throw new TypeError('A sessionlog client needs `token` or `getToken`');
    if (nats) this.transport = new NatsTransport(nats);
    else if (typeof url === 'string') this.transport = new HttpTransport(url, fetch);
    else throw new TypeError('A sessionlog client needs `url` or `nats`');
    this.timeoutMs = timeoutMs;
    this.retry = { attempts, minDelayMs, maxDelayMs };
  }

  get canStream(): boolean {
    return this.transport.stream !== undefined;
  }

  async json<Name extends Operation>(operation: Name, fields: Fields): Promise<Answers[Name]> {
    return decodeObject(await this.text(operation, fields)) as unknown as Answers[Name];
  }

  async text(operation: Operation, fields: Fields, list?: RawList): Promise<string> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.tryOnce(operation, fields, list);
      } catch (error) {
        if (!isSessionlogError(error) || attempt >= this.retry.attempts) throw error;
        const tokenRanOut = error.code === 'UNAUTHENTICATED' && attempt === 1 && this.options.getToken;
        const repeatable = error.code === 'RATE_LIMITED' || (error.retryable && !OPERATIONS[operation].once);
        if (!tokenRanOut && !repeatable) throw error;
        await this.backOff(attempt, error, fields.signal);
      }
    }
  }

  follow(fields: Fields): AsyncGenerator<FrameText[]> {
    return this.receive('events.read', fields, (request) => this.transport.follow(request));
  }

  stream(operation: Operation, fields: Fields, accept: string): AsyncGenerator<string> {
    return this.receive(operation, fields, (request) => {
      if (!this.transport.stream) throw new TypeError('This transport cannot stream');
      return this.transport.stream(request, accept);
    });
  }

  backOff(attempt: number, error: SessionlogError, signal?: AbortSignal): Promise<void> {
    const ceiling = Math.min(this.retry.maxDelayMs, this.retry.minDelayMs * 2 ** Math.min(attempt - 1, 30));
    const asked = Math.min(error.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS);
    return sleep(asked + (ceiling * (1 + Math.random())) / 2, signal);
  }

  /** One try. The deadline runs only while waiting for the server, never while the reader is busy. */
  private async *receive<Item>(
    operation: Operation,
    fields: Fields,
    open: (request: Request) => AsyncIterable<Item>,
  ): AsyncGenerator<Item> {
    const scope = new Scope(fields.signal);
    const watch = () => scope.setDeadline(STREAM_SILENCE_MS, () => unavailable('The stream fell silent'));
    try {
      watch();
      for await (const item of open(await this.prepare(operation, fields, scope))) {
        scope.clearDeadline();
        yield item;
        watch();
      }
    } finally {
      scope.close();
    }
  }

  private async tryOnce(operation: Operation, fields: Fields, list?: RawList): Promise<string> {
    const scope = new Scope(fields.signal);
    const timeoutMs = Math.max(this.timeoutMs, OPERATIONS[operation].minTimeoutMs ?? 0);
    scope.setDeadline(timeoutMs, () => unavailable(`${operation} got no answer in ${timeoutMs} ms`));
    try {
      return await this.transport.call({ ...(await this.prepare(operation, fields, scope)), list }, timeoutMs);
    } finally {
      scope.detach();
    }
  }

  private async prepare(operation: Operation, given: Fields, { signal }: Scope) {
    signal.throwIfAborted();
    const { signal: _, getToken = this.options.getToken, ...fields } = given;
    for (const [name, value] of Object.entries(fields)) {
      // In a query string an empty list disappears, and a filter that allows nothing would allow everything.
      if (Array.isArray(value) && value.length === 0) throw invalidRequest(`${name} must not be an empty list`);
    }
    if (!/^(admin|policy)\./.test(operation)) fields.principal ??= this.options.principal;
    const token = getToken ? await abortable(Promise.resolve(getToken()), signal) : this.options.token;
    return { operation, fields, token: token ?? '', signal };
  }
}
