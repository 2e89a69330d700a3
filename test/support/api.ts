/* eslint-disable @typescript-eslint/no-explicit-any -- specs look into answers freely */
import { connect } from 'nats';
import { Client } from 'pg';
import { eventually } from './eventually';
import { type Answer, answerOf, ok, open, type Request } from './http';
import { newTenant } from './scratch';
import { sharedStack, type Stack } from './stack';
import { Tail } from './tail';

export { type Answer, ok, refusal } from './http';
export type { Frame, Tail } from './tail';

type Query = Request['query'];
type Headers = Request['headers'];

const leftOpen = new Set<() => unknown>();

/** Streams, connections and pauses last until the end of their spec file at most. */
globalThis.afterAll?.(() => Promise.allSettled([...leftOpen].map(async (close) => close())));

/** `/v1/sessions/{ref}`, and what follows it. */
export const sessionPath = (ref: string, rest = '') => `/v1/sessions/${encodeURIComponent(ref)}${rest}`;

/** A string stands for a message with that as its `data`. */
const eventOf = (event: unknown) => (typeof event === 'string' ? { type: 'message', data: event } : event);

/** The first answer that is not 503. Unlike `eventually`, it passes over no wrong answer on the way to the right one. */
export const available = (ask: () => Promise<Answer>): Promise<Answer> =>
  eventually(() => ask().then((answer) => answer.status !== 503 && answer)) as Promise<Answer>;

/** The holder of one token, or of none. Each method gives the whole answer: wrap it in `ok` or `refusal`. */
export class User {
  constructor(
    readonly stack: Pick<Stack, 'url' | 'connection'>,
    readonly token?: string,
  ) {}

  async request(method: string, path: string, request: Request = {}): Promise<Answer> {
    return answerOf(await this.open(method, path, request));
  }

  get = (path: string, query?: Query, headers?: Headers) => this.request('GET', path, { query, headers });
  delete = (path: string, query?: Query) => this.request('DELETE', path, { query });
  post = (path: string, body?: unknown, query?: Query) => this.request('POST', path, { body, query });
  patch = (path: string, body?: unknown, query?: Query) => this.request('PATCH', path, { body, query });
  put = (path: string, body?: unknown, query?: Query) => this.request('PUT', path, { body, query });

  /** `key` is the idempotency key, `principal` goes in the query, and the other options in the body. */
  append(ref: string, events: unknown[], { key, principal, ...options }: Record<string, any> = {}) {
    return this.request('POST', sessionPath(ref, '/events'), {
      body: { events: events.map(eventOf), ...options },
      query: { principal },
      headers: { 'idempotency-key': key },
    });
  }

  read = (ref: string, query?: Query) => this.get(sessionPath(ref, '/events'), query);
  messages = (ref: string, query?: Query) => this.get(sessionPath(ref, '/messages'), query);
  view = (ref: string, query?: Query) => this.get(sessionPath(ref), query);
  list = (query?: Query) => this.get('/v1/sessions', query);
  reset = (ref: string, query?: Query) => this.post(sessionPath(ref, '/reset'), {}, query);
  erase = (ref: string, query?: Query) => this.delete(sessionPath(ref), query);

  /** The `data` of the events of one page. */
  async data(ref: string, query?: Query): Promise<any[]> {
    return (await ok(this.read(ref, query))).events.map((event) => event.data);
  }

  /** An admin's export of a principal. It is refused while the projection lags, so this waits. */
  export(principal: string): Promise<Answer> {
    return available(() => this.get(`/v1/admin/principals/${encodeURIComponent(principal)}/export`));
  }

  /** Opens a live stream. Throws if it is refused; `tailRefusal` expects that. */
  async tail(ref: string, query?: Query, headers?: Headers): Promise<Tail> {
    const response = await this.openStream(ref, query, headers);
    if (response.statusCode !== 200) await ok(answerOf(response));
    const tail = new Tail(response);
    leftOpen.add(() => tail.close());
    return tail;
  }

  async tailRefusal(ref: string, query?: Query, headers?: Headers): Promise<any> {
    const response = await this.openStream(ref, query, headers);
    if (response.statusCode !== 200) return (await answerOf(response)).body;
    response.destroy();
    throw new Error('The stream was not refused.');
  }

  /** Calls an operation over NATS, and gives `{ ok, data | error }`. */
  async nats(operation: string, fields: object = {}): Promise<any> {
    const envelope = { id: '1', pattern: `sessionlog.v1.${operation}`, data: { token: this.token, ...fields } };
    return JSON.parse(await natsRequest(this.stack, operation, JSON.stringify(envelope))).response;
  }

  private openStream(ref: string, query?: Query, headers?: Headers) {
    const request = { query, headers: { accept: 'text/event-stream', ...headers } };
    return this.open('GET', sessionPath(ref, '/events'), request);
  }

  private open(method: string, path: string, request: Request) {
    const headers = { authorization: this.token && `Bearer ${this.token}`, ...request.headers };
    return open(this.stack.url, method, path, { ...request, headers });
  }
}

/** A tenant that no other test has. `const alice = await new Tenant().user('alice')`. */
export class Tenant {
  constructor(
    readonly stack: Stack = sharedStack(),
    readonly name = newTenant(),
  ) {}

  async user(principal = 'alice', scope = 'read write', ttlSeconds?: number): Promise<User> {
    return new User(this.stack, await this.stack.token({ tenant: this.name, principal, scope, ttlSeconds }));
  }

  admin(principal = 'root'): Promise<User> {
    return this.user(principal, 'admin');
  }
}

/** Sends any text to an operation, from the callers' account, and gives the reply's text. */
export async function natsRequest(stack: Pick<Stack, 'connection'>, operation: string, text: string): Promise<string> {
  const connection = await connect(stack.connection.nats);
  try {
    return (await connection.request(`sessionlog.v1.${operation}`, Buffer.from(text), { timeout: 30_000 })).string();
  } finally {
    await connection.close();
  }
}

/** Runs one statement as the tables' owner, and gives its rows. */
export async function sql(stack: Pick<Stack, 'databaseUrl'>, statement: string, values?: unknown[]): Promise<any[]> {
  const client = new Client(stack.databaseUrl);
  await client.connect();
  return client
    .query(statement, values)
    .then(({ rows }) => rows)
    .finally(() => client.end());
}

/** Nothing is projected until the returned function is called. It holds up every tenant: use a private stack. */
export async function pauseProjector(stack: Pick<Stack, 'databaseUrl'>): Promise<() => Promise<void>> {
  const client = new Client(stack.databaseUrl).on('error', () => undefined);
  await client.connect();
  await client.query('BEGIN; SELECT FROM checkpoints FOR UPDATE');
  const resume = async () => void (leftOpen.delete(resume) && (await client.end()));
  leftOpen.add(resume);
  return resume;
}
