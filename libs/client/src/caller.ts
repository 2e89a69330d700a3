import type { Answers } from './api.generated';
import { type Body, chunksOf, sizeOf, streamOf } from './bytes';
import { badResponse, invalidRequest, isSessionlogError, unavailable, type SessionlogError } from './errors';
import { decodeObject } from './event-codec';
import { HttpTransport, type Fetch } from './transport/http';
import { NatsTransport, type NatsRequester } from './transport/nats';
import { OPERATIONS, type Operation } from './transport/operations';
import type { BlobPiece, FrameText, RawList, Request, Transport } from './transport/transport';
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
/** At this rate the largest blob takes the hour that the gateway allows. */
const SLOWEST_BYTES_PER_MS = 75;
const MAX_RETRY_AFTER_MS = 60_000;

/** A second try would be refused for what the first has changed, as if somebody else had. */
const isConditional = (fields: Fields) =>
  !fields.dry_run && Object.entries(fields).some(([name, value]) => name.startsWith('if_') && value !== undefined);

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

  async token(): Promise<string> {
    const { getToken, token } = this.options;
    if (!getToken) return token;
    const scope = new Scope(undefined);
    scope.setDeadline(this.timeoutMs, () => unavailable(`getToken gave no token in ${this.timeoutMs} ms`));
    try {
      return await abortable(Promise.resolve(getToken()), scope.signal);
    } finally {
      scope.detach();
    }
  }

  async json<Name extends Operation>(operation: Name, fields: Fields): Promise<Answers[Name]> {
    return decodeObject(await this.text(operation, fields)) as unknown as Answers[Name];
  }

  /** For a removal, which must not seem to have happened because a proxy answered 200. The API's answer has `member`. */
  async confirmed<Name extends Operation>(
    operation: Name,
    fields: Fields,
    member: keyof Answers[Name],
  ): Promise<Answers[Name]> {
    const answer = await this.json(operation, fields);
    if (!Object.hasOwn(answer ?? {}, member)) throw badResponse(`The answer does not confirm ${operation}`);
    return answer;
  }

  /** `confirmed`, where the API's answer is empty. */
  async confirmedEmpty(operation: Operation, fields: Fields): Promise<void> {
    const answer = await this.text(operation, fields);
    if (answer !== '' && answer !== 'null') throw badResponse(`The answer does not confirm ${operation}`);
  }

  async text(operation: Operation, fields: Fields, list?: RawList): Promise<string> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.tryOnce(operation, fields, list);
      } catch (error) {
        await this.beforeRetry(operation, attempt, error, fields.signal, isConditional(fields));
      }
    }
  }

  /** Waits until the next try is due, or throws `error` if there is to be none. */
  async beforeRetry(
    operation: Operation,
    attempt: number,
    error: unknown,
    signal?: AbortSignal,
    once = false,
  ): Promise<void> {
    if (!isSessionlogError(error) || attempt >= this.retry.attempts) throw error;
    const tokenRanOut = error.code === 'UNAUTHENTICATED' && attempt === 1 && this.options.getToken;
    const repeatable = error.code === 'RATE_LIMITED' || (error.retryable && !once && !OPERATIONS[operation].once);
    if (!tokenRanOut && !repeatable) throw error;
    await this.backOff(attempt, error, signal);
  }

  /** A stream can be read only once, so it gets only one try. */
  async upload(fields: Fields, body: Body): Promise<string> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.uploadOnce(fields, body);
      } catch (error) {
        if (sizeOf(body) === undefined) throw error;
        await this.beforeRetry('blob.upload', attempt, error, fields.signal);
      }
    }
  }

  download(fields: Fields): AsyncGenerator<BlobPiece> {
    return this.receive('blob.read', fields, (request) => this.streaming.download(request));
  }

  follow(fields: Fields): AsyncGenerator<FrameText[]> {
    return this.receive('events.read', fields, (request) => this.transport.follow(request));
  }

  stream(operation: Operation, fields: Fields, accept: string): AsyncGenerator<string> {
    return this.receive(operation, fields, (request) => this.streaming.stream(request, accept));
  }

  backOff(attempt: number, error: Partial<Pick<SessionlogError, 'retryAfterMs'>>, signal?: AbortSignal): Promise<void> {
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

  private get streaming(): Required<Transport> {
    if (!this.canStream) throw new TypeError('This transport cannot stream');
    return this.transport as Required<Transport>;
  }

  private async uploadOnce(fields: Fields, body: Body): Promise<string> {
    const scope = new Scope(fields.signal);
    const waitMs = Math.max(this.timeoutMs, OPERATIONS['blob.upload'].minTimeoutMs ?? 0);
    const allow = (bytes: number) =>
      scope.setDeadline(waitMs + bytes / SLOWEST_BYTES_PER_MS, () => unavailable('The upload got no answer in time'));
    async function* watched() {
      try {
        for await (const chunk of chunksOf(body)) {
          if (scope.signal.aborted) return;
          allow(chunk.length);
          yield chunk;
        }
      } catch (error) {
        // Left to fetch, a file that cannot be read would look like a network error.
        scope.abort(error);
        throw error;
      }
    }

    const size = sizeOf(body);
    allow(size ?? 0);
    try {
      const request = await this.prepare('blob.upload', fields, scope);
      return await this.streaming.upload(
        request,
        size === undefined ? streamOf(watched()) : (body as Uint8Array | Blob),
      );
    } finally {
      scope.close();
    }
  }

  async tryOnce(operation: Operation, fields: Fields, list?: RawList): Promise<string> {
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
    if (!/^(admin|policy|token|feed|consumer)\./.test(operation)) fields.principal ??= this.options.principal;
    const token = getToken ? await abortable(Promise.resolve(getToken()), signal) : this.options.token;
    return { operation, fields, token: token ?? '', signal };
  }
}
