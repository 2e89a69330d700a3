import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { type CustomTransportStrategy, type MessageHandler, ServerNats } from '@nestjs/microservices';
import { isObservable, lastValueFrom } from 'rxjs';
import { asBuffer, Bus, Logger, type Message, readySubject } from '#broker';
import { type Problem, specOf } from '#contracts';
import { Witness } from '#log';
import { envelopeFraming, Failure, isGatewayEnvelope, type Respond } from '#wire';
import { Health, type Probe } from '../health';
import { Metrics } from '../metrics';
import { traceServing } from '../tracing/nats-spans';
import { Tracing } from '../tracing/tracing';
import { requestIdOf, RpcExchange } from './exchange';
import { FailureFilter } from './failure.filter';
import type { HandlerExtras } from './operation';
import { QueueGroup } from './queue-group';

const DRAIN_MS = 10_000;

/**
 * NestJS's NATS transport on the process's own connection. It keeps payloads as bytes, puts each service in a queue
 * group of its own, answers every request that has a reply subject, and drains.
 */
@Injectable()
export class NatsServer extends ServerNats implements CustomTransportStrategy {
  services: ReadonlyMap<string, Probe> = new Map();
  private groups: QueueGroup[] = [];
  private requests = 0;

  constructor(
    private readonly bus: Bus,
    private readonly postgres: Witness,
    private readonly health: Health,
    private readonly filter: FailureFilter,
    private readonly metrics: Metrics,
    private readonly lines: Logger,
    private readonly tracing: Tracing,
  ) {
    super({});
  }

  override async listen(callback: (error?: unknown) => void): Promise<void> {
    const subjects = [...this.messageHandlers.keys()];
    const undeclared = subjects.find((subject) => !this.messageHandlers.get(subject)?.extras?.operation);
    if (undeclared) return callback(new Error(`The handler of ${undeclared} declares no operation, and so no access.`));

    this.groups = [...this.services].map(([service, probe]) => {
      const group = new QueueGroup(service, this.bus, this.postgres, this.lines);
      for (const [subject, handler] of this.messageHandlers) {
        if (specOf(extrasOf(handler).operation).service === service)
          group.on(subject, (message) => this.take(handler, message));
      }
      group.on(readySubject(service), async ({ reply }) => {
        if (reply) this.bus.publish(reply, JSON.stringify(await this.health.of(new Map([[service, probe]]))));
      });
      return group.join();
    });
    // Once the server has seen the subscriptions, a request cannot arrive too early. A reconnect renews them anyway.
    await this.bus.connection.flush().catch(() => undefined);
    callback();
  }

  /** Other copies get the new requests, and this one finishes those that it has. */
  async drain(): Promise<void> {
    const deadlineMs = performance.now() + DRAIN_MS;
    const unsubscribed = Promise.all(this.groups.splice(0).map((group) => group.close()));
    if (this.bus.connected) await Promise.race([unsubscribed, sleep(DRAIN_MS / 4, undefined, { ref: false })]);
    while (this.requests > 0 && performance.now() < deadlineMs) await sleep(10);
  }

  /** The connection belongs to the process, and stays open. */
  override close(): Promise<void> {
    return Promise.resolve();
  }

  private async take(handler: MessageHandler, message: Message): Promise<void> {
    const { operation, framing } = extrasOf(handler);
    const respond: Respond = async (bytes, shareKey, toBus) => {
      if (message.reply) await this.bus.respond(message.reply, bytes, shareKey, { toBus });
    };
    const bytes = asBuffer(message.data);
    // Until then a request holds some of its tenant's share of the link. In `up`, its own commit would wait for that.
    if (framing || isGatewayEnvelope(bytes)) this.bus.confirm(message);
    const arrivals = (framing ?? envelopeFraming)(bytes, respond, operation);
    const served = arrivals.map((arrival) => {
      const exchange = new RpcExchange(operation, arrival);
      return this.tracing.on
        ? traceServing(message, exchange, () => this.serve(handler, exchange))
        : this.serve(handler, exchange);
    });
    await Promise.all(served);
  }

  /** NestJS has wrapped `handler` in the guards, the pipe and the filter. Returns the problem, if any. */
  private async serve(handler: MessageHandler, exchange: RpcExchange): Promise<Problem | null> {
    const { operation, arrival } = exchange;
    const startedAtMs = performance.now();
    let result: unknown;
    this.requests += 1;
    try {
      result = await handler(exchange);
      if (isObservable(result)) result = await lastValueFrom(result);
      exchange.turn?.release();
      // Not in an interceptor, which adds a tenth to the CPU of a page even if it does nothing. The filter records a failure.
      if (exchange.audited && !(result instanceof Failure)) await exchange.recordOutcome(null);
      await arrival.answer(result, exchange.shareKey);
    } catch (error) {
      // Such as an answer that is too large for a message. The caller would otherwise wait out its time limit.
      await arrival.answer((result = this.filter.failureOf(exchange, error)), exchange.shareKey);
    } finally {
      this.requests -= 1;
      exchange.release();
      const [code, ms] = [result instanceof Failure ? result.problem.code : 'OK', performance.now() - startedAtMs];
      this.metrics.requestSeconds.observe({ operation, code }, ms / 1000);
      this.lines.debug({ operation, request_id: requestIdOf(arrival.requestId), code, ms }, 'Answered over NATS');
    }
    return result instanceof Failure ? result.problem : null;
  }
}

const extrasOf = (handler: MessageHandler) => handler.extras as HandlerExtras;
