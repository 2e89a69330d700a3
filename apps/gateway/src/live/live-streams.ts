import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Grant } from '#auth';
import { operations, validate } from '#contracts';
import { isRefusal, orThrow, Outage } from '#domain';
import { Platform } from '#runtime';
import { GatewayShares } from '../gateway-shares';
import type { HttpCall } from '../http/http-call';
import { Services } from '../services';
import { Follower } from './follower';
import { SessionWatch } from './session-watch';
import { SseResponse } from './sse-response';
import { StreamCounts } from './stream-counts';
import { TrustWatch } from './trust-watch';

/** Often enough that a revoked token's streams end within a second. */
const TICK_MS = 400;

/** The open streams of this gateway. All readers of a session share one subscription, and all share one timer. */
@Injectable()
export class LiveStreams {
  private readonly watches = new Map<string, SessionWatch>();
  private readonly counts: StreamCounts;
  private readonly timer = setInterval(() => this.tick(), TICK_MS).unref();
  private readonly trust: TrustWatch;
  private closing = false;

  constructor(
    private readonly platform: Platform,
    private readonly services: Services,
    private readonly shares: GatewayShares,
  ) {
    this.counts = new StreamCounts(platform.settings);
    this.trust = new TrustWatch(platform, {
      newKeys: () => this.each(({ token }) => token.hasten()),
      revocation: () => this.each(({ token }) => token.checkRevocation()),
      // Nothing more is sent until replay has accepted each token again.
      outage: () => this.each((follower) => follower.catchUp()),
    });
    // Whatever was committed while the connection was down has not been republished to this process.
    platform.bus.onConnectionChange(() => platform.bus.connected && this.each((follower) => follower.catchUp()));
  }

  /** Throws what can be refused before the first frame. */
  async open(call: HttpCall, reply: FastifyReply): Promise<void> {
    const { authenticator, metrics } = this.platform;
    const { exchange } = reply.request;
    const { caller } = exchange;
    authenticator.charge(caller);
    const lastEventId = reply.request.headers['last-event-id'];
    const fields = lastEventId ? { ...call.fields, after: lastEventId, from_seq: undefined } : call.fields;
    const { access, request: dto } = operations['events.read'];
    const request = validate(dto, fields);
    const grant = Grant.check(caller, access, request);
    // Replay refuses it too, and puts that in the audit trail.
    if (isRefusal(grant)) await this.services.ask(call);
    const key = orThrow(grant).session;
    if (exchange.closed) return;
    if (this.closing) throw shuttingDown();
    exchange.onEnd(this.counts.add(caller));

    // Subscribe first and read second, so that no commit falls between the two.
    const watch = this.watches.get(key.sessionHash) ?? new SessionWatch(this.platform, key);
    const response = new SseResponse(reply, exchange, this.shares.frames);
    const follower = new Follower(this.services, response, { ...call, fields }, { caller, key, request });
    this.watches.set(key.sessionHash, watch);
    watch.followers.add(follower);
    metrics.openStreams.inc();

    exchange.onEnd(() => {
      metrics.openStreams.dec();
      watch.followers.delete(follower);
      if (watch.followers.size > 0) return;
      watch.close();
      this.watches.delete(key.sessionHash);
    });
    await follower.start();
  }

  /** Readers reconnect from their last cursor, to another copy. */
  closeAll(): void {
    this.closing = true;
    clearInterval(this.timer);
    this.each((follower) => follower.end(shuttingDown()));
  }

  private tick(): void {
    if (this.watches.size === 0) return;
    this.trust.look();
    const nowMs = Date.now();
    for (const watch of this.watches.values()) watch.tick(nowMs);
  }

  private each(action: (follower: Follower) => void): void {
    for (const { followers } of this.watches.values()) followers.forEach(action);
  }
}

const shuttingDown = () => new Outage('The gateway is shutting down. Reconnect from the last cursor.');
