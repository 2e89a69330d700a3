import { setTimeout as sleep } from 'node:timers/promises';
import { createInbox, type Msg, type MsgHdrs, type NatsConnection, type PublishOptions } from 'nats';
import { Outage } from '#domain';
import { type Holding, Shares, untraced } from '#shares';
import { dialerOf } from './connection/connect';
import type { Membership, Subscription } from './connection/subscriptions';
import { type Dial, Uplink } from './connection/uplink';
import type { Logger, NatsLogin } from './host';
import { InFlight } from './in-flight';
import { asBuffer, type Message } from './message';

interface RequestOptions {
  readonly headers?: MsgHdrs;
  readonly timeoutMs?: number;
  /**
   * Whose share of the link a large request takes, until its receiver has answered or has confirmed it with an empty
   * reply. It waits for that share, and its time limit begins when it is sent.
   */
  readonly tenant?: string;
}

interface Callbacks {
  /** Returns true once no further reply is expected. */
  readonly onReply: (reply: Message) => boolean;
  readonly onFailure: (outage: Outage) => void;
}

export type BusRequest = RequestOptions & Callbacks;

interface Pending extends Callbacks {
  readonly deadlineMs: number;
  /** Where its reply will come. */
  readonly connection: NatsConnection;
  onTheLink: Holding | null;
}

const ignore = () => undefined;

const LOST = 'The connection to NATS was lost.';
const REQUEST_TIMEOUT_MS = 5000;
const FLUSH_TIMEOUT_MS = 1000;
const TIMEOUT_CHECK_MS = 100;
const HEADER_ROOM_BYTES = 256;
const NO_RESPONDERS = 503;
/**
 * Large messages on their way, of all tenants. NATS's pings queue behind them, and it drops a connection that is slow
 * to answer those, with every request and stream on it.
 */
const LINK_BYTES = 8 * 1024 * 1024;
const LARGE_REQUEST_BYTES = 16 * 1024;
/** Higher, since few replies can be in the making at once, and a confirmation is one more message. */
const LARGE_REPLY_BYTES = 128 * 1024;
/** A large message gets the time that it takes on a link of 1 MB a second, and so does what it causes. */
const SLOW_LINK_BYTES_PER_MS = 1000;

/**
 * A process's one connection to NATS, which reconnects for ever. Requests are not left to the client, whose own wait out
 * their time limit across a lost connection, and cannot tell a confirmation from an answer.
 */
export class Bus {
  connected = true;
  /** Changes whenever the connection does. Across a change, the broker may have lost its latest messages. */
  connectionEpoch = 0;
  /** Set while traces are on. It sees each request, and gives what is sent in its place. */
  trace: ((subject: string, request: BusRequest) => BusRequest) | null = null;

  readonly uplink: Uplink;
  private inbox: string;
  private readonly pending = new InFlight<number, Pending>();
  private readonly served = new Map<string, { onRequest: (request: Message) => void; isAlone: () => boolean }>();
  private readonly listeners = new Set<() => void>();
  private readonly timer = setInterval(() => this.expire(), TIMEOUT_CHECK_MS).unref();
  private readonly link = new Shares({
    capacity: LINK_BYTES,
    refusal: () => new Outage('Too many bytes are waiting for the link to NATS.'),
  });
  private outbox: [subject: string, data: Uint8Array | string, options?: PublishOptions][] = [];
  private lastId = 0;

  private constructor(
    first: NatsConnection,
    dial: Dial,
    private readonly logger: Logger,
  ) {
    this.uplink = new Uplink(first, dial, logger, {
      onChange: (connected) => this.setConnected(connected),
      onMove: () => {
        this.inbox = this.openInbox();
        this.beginEpoch();
      },
      onEnd: (earlier) => this.fail((request) => request.connection === earlier, LOST),
    });
    this.inbox = this.openInbox();
  }

  static async connect(urls: string, name: string, logger: Logger, login: NatsLogin = {}): Promise<Bus> {
    const dial = dialerOf(urls, name, login, logger);
    return new Bus(await dial([]), dial, logger);
  }

  /** Another takes its place when its node goes into lame-duck mode, so it is not to be kept. */
  get connection(): NatsConnection {
    return this.uplink.connection;
  }

  request(subject: string, data: Uint8Array | string, { headers, timeoutMs, tenant }: RequestOptions = {}) {
    return new Promise<Message>((resolve, onFailure) => {
      const onReply = (reply: Message) => {
        resolve(reply);
        return true;
      };
      this.requestMany(subject, data, { headers, timeoutMs, tenant, onReply, onFailure });
    });
  }

  requestMany(subject: string, data: Uint8Array | string, request: BusRequest): void {
    const options = this.trace?.(subject, request) ?? request;
    const { tenant, onFailure } = options;
    if (tenant === undefined || data.length < LARGE_REQUEST_BYTES) return this.send(subject, data, options, null);
    const share = this.link.take(tenant, data.length);
    if (!(share instanceof Promise)) return this.send(subject, data, options, share);

    const { connectionEpoch } = this;
    share.then((holding) => {
      if (connectionEpoch === this.connectionEpoch) return this.send(subject, data, options, holding);
      holding.release();
      onFailure(new Outage(LOST));
    }, onFailure);
  }

  /** Tells the sender of a large request that it has arrived, so that it can send the next. */
  confirm({ reply, data }: Message): void {
    if (reply && data.length >= LARGE_REQUEST_BYTES) this.publish(reply, '');
  }

  /**
   * Answers a request, within the tenant's share of the link. Another `Bus` confirms that it has a large answer. Of any
   * other client, only NATS's receipt can be awaited. Throws if the answer is not sent.
   */
  async respond(subject: string, data: Uint8Array, tenant: string, { toBus }: { toBus: boolean }): Promise<void> {
    if (data.length < LARGE_REPLY_BYTES) return this.publish(subject, data);
    const holding = await this.link.take(tenant, data.length);
    try {
      this.checkSize(data);
      if (toBus) return await this.request(subject, data).then(ignore, ignore);
      this.publish(subject, data);
      this.flush();
      await this.connection.flush().catch(ignore);
    } finally {
      holding.release();
    }
  }

  /** Delivery is best effort, so a notice may only bring forward what would happen anyway. */
  notify(subject: string, text = ''): void {
    this.publish(subject, text);
  }

  /**
   * All that is published in one turn of the event loop goes out in one write. The client by itself writes after each
   * callback, and a page of 500 events then takes 9% more CPU. Throws if the message is too large.
   */
  publish(subject: string, data: Uint8Array | string, options?: PublishOptions): void {
    if (!this.connected) return;
    this.checkSize(data);
    if (this.outbox.push([subject, data, options]) === 1) setImmediate(() => untraced(() => this.flush()));
  }

  subscribe(subject: string, onMessage: (data: Buffer, message: Msg) => void): Subscription {
    return this.uplink.subscribe(subject, undefined, (message) => onMessage(asBuffer(message.data), message));
  }

  /**
   * Subscribes as a member of a queue. That misses no request while the process moves to another node. While it
   * `isAlone` in the queue, what the process itself sends to this very subject stays within it.
   */
  serve(subject: string, queue: string, onRequest: (request: Message) => void, isAlone = () => false): Membership {
    const membership = this.uplink.subscribe(subject, queue, onRequest);
    this.served.set(subject, { onRequest, isAlone });
    return {
      unsubscribe: () => (this.served.delete(subject), membership.unsubscribe()),
      drain: () => (this.served.delete(subject), membership.drain()),
    };
  }

  onConnectionChange(listener: () => void): Subscription {
    this.listeners.add(listener);
    return { unsubscribe: () => this.listeners.delete(listener) };
  }

  async close(): Promise<void> {
    this.flush();
    const lastReplies = this.connected ? this.connection.flush().catch(() => undefined) : undefined;
    await Promise.race([lastReplies, sleep(FLUSH_TIMEOUT_MS, undefined, { ref: false })]);
    clearInterval(this.timer);
    this.setConnected(false);
    await this.uplink.close();
  }

  private send(subject: string, data: Uint8Array | string, options: BusRequest, onTheLink: Holding | null): void {
    const { onReply, onFailure, headers, timeoutMs = REQUEST_TIMEOUT_MS } = options;
    const id = ++this.lastId;
    try {
      if (!this.connected) throw new Outage('NATS cannot be reached.');
      this.publish(subject, data, { reply: this.inbox + id, headers });
    } catch (error) {
      onTheLink?.release();
      return onFailure(error instanceof Outage ? error : new Outage('NATS did not take the request.', error));
    }
    const deadlineMs = performance.now() + timeoutMs + (2 * data.length) / SLOW_LINK_BYTES_PER_MS;
    this.pending.set(id, { deadlineMs, connection: this.connection, onTheLink, onReply, onFailure });
  }

  private checkSize(data: Uint8Array | string): void {
    if (Buffer.byteLength(data) + HEADER_ROOM_BYTES > (this.connection.info?.max_payload ?? Infinity)) {
      throw new Error('The message is larger than NATS takes.');
    }
  }

  private flush(): void {
    const { outbox } = this;
    this.outbox = [];
    for (const [subject, data, options] of outbox) {
      try {
        this.deliver(subject, data, options);
      } catch (err) {
        this.logger.warn({ err }, 'A message could not be sent');
      }
    }
  }

  /** In `up`, the gateway's requests and their answers are its own. Through NATS, a page of 100 takes 17% more CPU. */
  private deliver(subject: string, data: Uint8Array | string, options?: PublishOptions): void {
    const served = this.served.get(subject);
    const receive = subject.startsWith(this.inbox)
      ? (reply: Message) => this.route(reply)
      : served?.isAlone() && served.onRequest;
    if (!receive) return this.connection.publish(subject, data, options);
    const bytes = typeof data === 'string' ? Buffer.from(data) : data;
    receive({ subject, data: bytes, reply: options?.reply, headers: options?.headers });
  }

  private route(reply: Message): void {
    const id = Number(reply.subject.slice(this.inbox.length));
    const request = this.pending.get(id);
    if (reply.reply) this.publish(reply.reply, '');
    if (!request) return;

    const isConfirmation = request.onTheLink && reply.data.length === 0 && !reply.headers;
    request.onTheLink?.release();
    request.onTheLink = null;
    if (isConfirmation) return;
    if (reply.data.length === 0 && reply.headers?.code === NO_RESPONDERS) {
      this.pending.delete(id);
      request.onFailure(new Outage('A service or stream that this request needs is not running.'));
    } else if (request.onReply(reply)) {
      this.pending.delete(id);
    }
  }

  private openInbox(): string {
    const inbox = `${createInbox()}.`;
    this.connection.subscribe(`${inbox}*`, { callback: (error, reply) => error ?? this.route(reply) });
    return inbox;
  }

  private expire(): void {
    const nowMs = performance.now();
    this.fail(({ deadlineMs }) => deadlineMs <= nowMs, 'NATS gave no answer in time.');
  }

  private fail(isOver: (request: Pending) => boolean, why: string): void {
    for (const [id, request] of this.pending) {
      if (!isOver(request)) continue;
      this.pending.delete(id);
      request.onTheLink?.release();
      request.onFailure(new Outage(why));
    }
  }

  private setConnected(connected: boolean): void {
    this.connected = connected;
    // A write that was decided before the change must not reach a broker that may have lost its tail.
    this.outbox = [];
    this.beginEpoch();
    if (!connected) this.fail(() => true, LOST);
  }

  private beginEpoch(): void {
    this.connectionEpoch += 1;
    for (const listener of this.listeners) listener();
  }
}
