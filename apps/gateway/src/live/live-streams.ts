import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { Caller } from '#auth';
import { Bus, Shards } from '#broker';
import { isName, Outage, ownerAddress, type SessionAddress, sessionHashOf } from '#domain';
import { Log } from '#log';
import { Metrics } from '#runtime';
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
  private readonly timer = setInterval(() => this.tick(), TICK_MS).unref();
  private closing = false;

  constructor(
    private readonly services: Services,
    private readonly shares: GatewayShares,
    private readonly counts: StreamCounts,
    private readonly trust: TrustWatch,
    private readonly log: Log,
    private readonly shards: Shards,
    private readonly metrics: Metrics,
    bus: Bus,
  ) {
    // Whatever was committed while the connection was down has not been republished to this process.
    bus.onConnectionChange(() => bus.connected && this.each((follower) => follower.catchUp()));
  }

  /** Replay admits the stream with its first page, and its refusal is thrown from here. */
  async open(call: HttpCall, reply: FastifyReply): Promise<void> {
    const { exchange } = reply.request;
    const { caller } = exchange;
    const lastEventId = reply.request.headers['last-event-id'];
    const fields = lastEventId ? { ...call.fields, after: lastEventId, from_seq: undefined } : call.fields;
    if (exchange.closed) return;
    if (this.closing) throw shuttingDown();
    exchange.onEnd(this.counts.add(caller));

    // Subscribe first and read second, so that no commit falls between the two. That is safe before the admission,
    // because a commit is forwarded only if it continues the hash chain that replay has given out.
    const address = addressNamed(caller, fields);
    const watch = this.watches.get(address.sessionHash) ?? new SessionWatch(this.log, this.shards, address);
    const response = new SseResponse(reply, exchange, this.shares.frames);
    const follower = new Follower(this.services, response, { ...call, fields }, caller, address.sessionHash);
    this.watches.set(address.sessionHash, watch);
    watch.followers.add(follower);
    this.metrics.openStreams.inc();

    exchange.onEnd(() => {
      this.metrics.openStreams.dec();
      watch.followers.delete(follower);
      if (watch.followers.size > 0) return;
      watch.close();
      this.watches.delete(address.sessionHash);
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
    this.trust.look({
      newKeys: () => this.each(({ token }) => token.checkNow()),
      revocation: () => this.each(({ token }) => token.checkRevocation()),
      // Nothing more is sent until replay has accepted each token again.
      outage: () => this.each((follower) => follower.catchUp()),
    });
    const nowMs = Date.now();
    for (const watch of this.watches.values()) watch.tick(nowMs);
  }

  private each(action: (follower: Follower) => void): void {
    for (const { followers } of this.watches.values()) followers.forEach(action);
  }
}

const shuttingDown = () => new Outage('The gateway is shutting down. Reconnect from the last cursor.');

function addressNamed({ tenant, principal: own }: Caller, fields: HttpCall['fields']): SessionAddress {
  const principal = isName(fields.principal) ? fields.principal : own;
  return {
    ...ownerAddress(tenant, principal),
    sessionHash: sessionHashOf({ tenant, principal, ref: String(fields.ref) }),
  };
}
