import { setTimeout as sleep } from 'node:timers/promises';
import { type CustomTransportStrategy, ServerNats } from '@nestjs/microservices';
import type { Msg, NatsConnection, Subscription } from 'nats';
import { lastValueFrom } from 'rxjs';
import { encodeReply, GATEWAY_REQUEST_ID, type OperationName, type Readiness } from '#contracts';
import { asBuffer, type Bus, readySubject } from '#log';
import type { LinkWatch } from '#projections';
import { type Admission, requestIdOf } from './admission';
import { openEnvelope } from './envelope';
import type { GatewayMessage } from './operation';
import { StandIn } from './stand-in';

const DRAIN_MS = 10_000;

/**
 * NestJS's NATS transport on the process's own connection. It keeps payloads as bytes, answers every request that
 * has a reply subject, passes each through `Admission`, and drains.
 */
export class NatsServer extends ServerNats implements CustomTransportStrategy {
  private readonly listening: Subscription[] = [];
  private standIn: StandIn | undefined;
  private requests = 0;

  constructor(
    private readonly service: string,
    private readonly bus: Bus,
    private readonly admission: Admission,
    private readonly check: () => Promise<string[]>,
    private readonly link: Pick<LinkWatch, 'reachable'>,
  ) {
    super({});
  }

  override async listen(callback: (error?: unknown) => void): Promise<void> {
    this.join();
    this.standIn = new StandIn(this.service, this.bus, this.link, (serving) => (serving ? this.join() : this.leave()));
    // Once the server has seen the subscriptions, a request cannot arrive too early. A reconnect renews them anyway.
    await this.bus.connection.flush().catch(() => undefined);
    callback();
  }

  override async handleMessage(subject: string, message: Msg): Promise<void> {
    const handler = this.messageHandlers.get(subject);
    if (!handler) return;
    const { operation, raw } = handler.extras as { operation: OperationName; raw?: true };
    const handle = (payload: unknown) => lastValueFrom(this.transformToObservable(handler(payload)));
    const bytes = asBuffer(message.data);
    const envelope = raw ? null : openEnvelope(bytes, operation === 'events.append');
    const toBus = !envelope || envelope.id === GATEWAY_REQUEST_ID;
    const answer = async (result: unknown, shareKey: string) => {
      if (message.reply) await this.bus.respond(message.reply, encodeReply(envelope?.id, result), shareKey, { toBus });
    };

    this.requests += 1;
    try {
      if (!envelope) {
        this.bus.confirm(message);
        await handle({ bytes, answer } satisfies GatewayMessage);
      } else {
        const { token, refusal } = envelope;
        const arrival = { operation, token, refusal, requestId: requestIdOf(envelope.requestId), bytes: bytes.length };
        await this.admission.serve({ ...arrival, fields: () => envelope.fields(), answer }, handle);
      }
    } finally {
      this.requests -= 1;
    }
  }

  /** Other copies get the new requests, and this one finishes those that it has. */
  async drain(): Promise<void> {
    this.standIn?.stop();
    const deadlineMs = performance.now() + DRAIN_MS;
    const unsubscribed = Promise.allSettled(this.listening.splice(0).map((subscription) => subscription.drain()));
    if (this.bus.connected) await Promise.race([unsubscribed, sleep(DRAIN_MS / 4, undefined, { ref: false })]);
    while (this.requests > 0 && performance.now() < deadlineMs) await sleep(10);
  }

  /** The connection belongs to the process, and stays open. */
  override close(): Promise<void> {
    return this.drain();
  }

  private join(): void {
    const { connection } = this.bus;
    for (const subject of this.messageHandlers.keys())
      this.serve(connection, subject, (message) => this.handleMessage(subject, message));
    this.serve(connection, readySubject(this.service), async (message) => {
      const readiness: Readiness = await this.check().then(
        (problems) => ({ ready: true, problems }),
        (error: unknown) => ({ ready: false, problems: [(error as Error).message] }),
      );
      message.respond(JSON.stringify(readiness));
    });
  }

  private leave(): void {
    for (const subscription of this.listening.splice(0)) subscription.drain().catch(() => undefined);
  }

  private serve(connection: NatsConnection, subject: string, handle: (message: Msg) => Promise<void>): void {
    const callback = (error: unknown, message: Msg) => {
      if (!error) handle(message).catch((failure: unknown) => void this.logger.error(failure));
    };
    this.listening.push(connection.subscribe(subject, { queue: this.service, callback }));
  }
}
