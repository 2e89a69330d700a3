import { type ConsumerInfo, createInbox, DeliverPolicy, ErrorCode, type Msg, nanos, NatsError, nuid } from 'nats';
import type { Bus } from './bus';
import type { Subscription } from './connection/subscriptions';
import { asBuffer } from './message';
import type { StoredMessage, Stream } from './stream';
import { discardConsumer, TEMPORARY_CONSUMER } from './temporary-consumer';

const PULL_MESSAGES = 4000;
/** Above the largest message, or that one would never be delivered. */
const PULL_BYTES = 9 * 1024 * 1024;
const PULL_EXPIRES_MS = 2000;
/** A cluster may confirm a new consumer before this node has heard where to send its pulls. */
const UNANNOUNCED_FOR_MS = 3000;
const PULL_AGAIN_MS = 50;
const NO_RESPONDERS = 503;
const LULL_MS = 10;
const DELIVERY_WAIT_MS = 500;
const MOST_EMPTY_WAITS = 20;
const MOST_PLACEMENTS = 40;
/** A node that is up confirms a consumer in milliseconds. One that is overloaded gets a last, longer wait. */
const SHORT_WAITS_MS = [1000, 1000, 1000, 2000];
const LAST_WAIT_MS = 5000;

/** All that a stream holds now, in batches. */
export async function* readAll(bus: Bus, stream: Stream): AsyncGenerator<StoredMessage[]> {
  // A bucket's entry that is replaced meanwhile moves past the old end, so a bucket is read until nothing follows.
  const end = stream.name.startsWith('KV_') ? Infinity : await stream.lastPosition();
  let reader: OrderedReader | undefined;
  try {
    for (let [position, emptyWaits] = [0, 0]; position < end && (await stream.next('>', position));) {
      reader ??= await OrderedReader.open(bus, stream, 0);
      const batch = await reader.next(DELIVERY_WAIT_MS);
      emptyWaits = batch.length > 0 ? 0 : emptyWaits + 1;
      if (emptyWaits > MOST_EMPTY_WAITS) throw new Error(`${stream.name} has stopped delivering.`);
      position = batch.at(-1)?.position ?? position;
      yield batch.filter((message) => message.position <= end);
    }
  } finally {
    reader?.close();
  }
}

/**
 * A consumer reads the replica that it is placed on, and after a crash one can differ from the leader. NATS places it
 * at random and takes no wish, so this asks again. In the end any replica is better than none.
 */
async function addConsumerOnLeader(bus: Bus, stream: Stream, afterPosition: number, waitMs: number) {
  const { consumers } = await bus.connection.jetstreamManager({ checkAPI: false, timeout: waitMs });
  const config = {
    ...TEMPORARY_CONSUMER,
    deliver_policy: DeliverPolicy.StartSequence,
    opt_start_seq: afterPosition + 1,
  };
  const leader = stream.direct ? undefined : (await stream.info()).cluster?.leader;
  for (let placements = 1; ; placements++) {
    // One that is placed on a node that has just died gets no answer, so its name must be known beforehand.
    const name = nuid.next();
    try {
      const consumer = await consumers.add(stream.name, { ...config, name });
      const node = consumer.cluster?.leader;
      if (!leader || !node || node === leader || placements === MOST_PLACEMENTS) return consumer;
      await consumers.delete(stream.name, name);
    } catch (error) {
      void discardConsumer(bus, `${stream.name}.${name}`);
      throw error;
    }
  }
}

/**
 * For minutes after a node has died, nats-server 2.10 places consumers on it, and every other search for the leader's
 * node ends there. A shard's owner opens several readers in a row, and would seldom get them all.
 */
async function addConsumer(bus: Bus, stream: Stream, afterPosition: number): Promise<ConsumerInfo> {
  for (const waitMs of stream.direct ? [] : SHORT_WAITS_MS) {
    try {
      return await addConsumerOnLeader(bus, stream, afterPosition, waitMs);
    } catch (error) {
      if (!(error instanceof NatsError && error.code === (ErrorCode.Timeout as string))) throw error;
    }
  }
  return addConsumerOnLeader(bus, stream, afterPosition, LAST_WAIT_MS);
}

/**
 * A stream's messages in order, from a consumer of its own. It fails rather than skip or repeat one, and its user
 * starts again from what it has stored. The client's own `consume` is no use here: it pulls more as messages arrive,
 * not as they are dealt with, so a stalled projector would buffer without bound.
 */
export class OrderedReader {
  private readonly inbox = createInbox();
  private readonly subscription: Subscription;
  private readonly connectionEpoch: number;
  private readonly openedAtMs = performance.now();
  private buffer: StoredMessage[] = [];
  private bufferedBytes = 0;
  private urgent = false;
  private delivered = 0;
  private pull: { remaining: number; overAtMs: number } | null = null;
  private failure: Error | null = null;
  private onArrival: (() => void) | null = null;

  private constructor(
    private readonly bus: Bus,
    private readonly consumer: string,
    private readonly batch: number,
    private position: number,
    private readonly isUrgent: (bytes: Buffer) => boolean,
  ) {
    this.connectionEpoch = bus.connectionEpoch;
    this.subscription = bus.connection.subscribe(this.inbox, {
      callback: (error, message) => error ?? this.take(message),
    });
  }

  static async open(
    bus: Bus,
    stream: Stream,
    afterPosition: number,
    isUrgent: (bytes: Buffer) => boolean = () => false,
  ) {
    const { name, config } = await addConsumer(bus, stream, afterPosition);
    // A server with `max_request_batch` refuses a larger pull.
    const batch = Math.min(config.max_batch || Infinity, PULL_MESSAGES);
    return new OrderedReader(bus, `${stream.name}.${name}`, batch, afterPosition, isUrgent);
  }

  /** Waits up to `idleMs` for a message. Unless one is urgent, it then takes more until a lull, or `gatherUntilMs`. */
  async next(idleMs: number, gatherUntilMs = 0): Promise<StoredMessage[]> {
    this.request();
    await this.until(() => this.buffer.length > 0, idleMs);
    const enough = () => this.urgent || this.isFull();
    for (let had = 0; this.buffer.length > had;) {
      had = this.buffer.length;
      await this.until(enough, Math.min(LULL_MS, gatherUntilMs - performance.now()));
    }

    if (this.bus.connectionEpoch !== this.connectionEpoch) throw new Error('The connection to NATS changed.');
    if (this.failure) throw this.failure;
    const messages = this.buffer;
    [this.buffer, this.bufferedBytes, this.urgent] = [[], 0, false];
    this.request();
    return messages;
  }

  /** Has what has arrived, or else what arrives next, given out without gathering more. */
  deliverNow(): void {
    this.urgent = true;
    this.onArrival?.();
  }

  close(): void {
    this.failure ??= new Error('The reader is closed.');
    this.onArrival?.();
    this.subscription.unsubscribe();
    void discardConsumer(this.bus, this.consumer);
  }

  private isFull(): boolean {
    return this.buffer.length >= PULL_MESSAGES || this.bufferedBytes >= PULL_BYTES / 2;
  }

  private request(): void {
    const nowMs = performance.now();
    if ((this.pull && nowMs < this.pull.overAtMs) || this.isFull() || this.failure || !this.bus.connected) return;
    this.pull = { remaining: this.batch, overAtMs: nowMs + 2 * PULL_EXPIRES_MS };
    const request = JSON.stringify({ batch: this.batch, max_bytes: PULL_BYTES, expires: nanos(PULL_EXPIRES_MS) });
    this.bus.connection.publish(`$JS.API.CONSUMER.MSG.NEXT.${this.consumer}`, request, { reply: this.inbox });
  }

  private take(message: Msg): void {
    if (message.subject === this.inbox) {
      // A status ends the pull. All but "expired" and "too many bytes" mean that the consumer is in trouble.
      const { code, description = '' } = message.headers ?? {};
      if (code === NO_RESPONDERS && this.delivered === 0 && performance.now() - this.openedAtMs < UNANNOUNCED_FOR_MS) {
        this.pull = null;
        return void setTimeout(() => this.request(), PULL_AGAIN_MS);
      }
      if (code !== 408 && !/maxbytes|completed/i.test(description))
        this.failure = new Error(`Pull: ${code} ${description}`);
      this.pull = null;
    } else {
      // $JS.ACK.[domain.account.]stream.consumer.deliveries.position.sequence.time.pending[.token]
      const tokens = message.reply?.split('.') ?? [];
      const at = tokens.length === 9 ? 5 : 7;
      if (Number(tokens[at + 1]) !== ++this.delivered) this.failure = new Error('The consumer lost a delivery.');
      this.keep({ position: Number(tokens[at]), subject: message.subject, bytes: asBuffer(message.data) });
      if (this.pull && --this.pull.remaining === 0) this.pull = null;
    }
    if (!this.pull) this.request();
    this.onArrival?.();
  }

  private keep(message: StoredMessage): void {
    // A consumer on a replica that is behind starts at that replica's end, earlier than it was asked to.
    if (message.position <= this.position) return;
    this.position = message.position;
    this.buffer.push(message);
    this.bufferedBytes += message.bytes.length;
    this.urgent ||= this.isUrgent(message.bytes);
  }

  private async until(condition: () => boolean, timeoutMs: number): Promise<void> {
    if (condition() || this.failure || timeoutMs <= 0) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      timer = setTimeout(resolve, timeoutMs);
      this.onArrival = () => (condition() || this.failure ? resolve() : undefined);
    });
    clearTimeout(timer);
    this.onArrival = null;
  }
}

/** Some servers skip messages after a purge, so each hole past `expectedThrough` is looked into. */
export async function refuseSkips(
  stream: Stream,
  after: number,
  messages: readonly StoredMessage[],
  expectedThrough = 0,
) {
  for (const { position } of messages) {
    const next = position > after + 1 && position > expectedThrough ? await stream.next('>', after) : null;
    if (next && next.position < position) throw new Error(`The consumer skipped position ${next.position}.`);
    after = position;
  }
}
