import { Injectable } from '@nestjs/common';
import type { Caller } from '#auth';
import { Bus, Shards } from '#broker';
import { isName, Outage, ownerAddress, type SessionAddress, sessionHashOf } from '#domain';
import { DraftStore, Log } from '#log';
import { Authenticator, Metrics } from '#runtime';
import { Follower, type Sources } from './follower';
import { Outlet } from './outlet';
import { SessionWatch } from './session-watch';
import { StreamCounts } from './stream-counts';
import type { StreamRequest } from './stream-pages';
import { TrustWatch } from './trust-watch';

/** Often enough that a revoked token's streams end within a second. */
const TICK_MS = 400;

/** The open streams of this process. All readers of a session share its subscriptions, and all share one timer. */
@Injectable()
export class LiveStreams {
  private readonly watches = new Map<string, SessionWatch>();
  private readonly timer = setInterval(() => this.tick(), TICK_MS).unref();
  private readonly sources: Sources;
  private closing = false;

  constructor(
    private readonly counts: StreamCounts,
    private readonly trust: TrustWatch,
    private readonly log: Log,
    private readonly shards: Shards,
    private readonly metrics: Metrics,
    bus: Bus,
    authenticator: Authenticator,
    drafts: DraftStore,
  ) {
    this.sources = { bus, authenticator, drafts };
    // Whatever was committed while the connection was down has not been republished to this process.
    bus.onConnectionChange(() => bus.connected && this.each((follower) => follower.catchUp()));
  }

  /** Throws at once unless the caller may open one more. Replay admits it with its first page, or the promise rejects. */
  open(request: StreamRequest, outlet: Outlet): Promise<void> {
    const { caller, fields } = request;
    if (outlet.closed) return Promise.resolve();
    if (this.closing) throw shuttingDown();
    outlet.onEnd(this.counts.add(caller));

    // Subscribe first and read second, so that no commit falls between the two. That is safe before the admission,
    // because a commit is forwarded only if it continues the hash chain that replay has given out, and a chunk only if
    // it is of that chain's lease.
    const address = addressNamed(caller, fields);
    const watch =
      this.watches.get(address.sessionHash) ?? new SessionWatch(this.log, this.shards, this.sources.drafts, address);
    const follower = new Follower(this.sources, outlet, request, address);
    this.watches.set(address.sessionHash, watch);
    watch.followers.add(follower);
    if (fields.draft === true) watch.includeDrafts();
    this.metrics.openStreams.inc();

    outlet.onEnd(() => {
      this.metrics.openStreams.dec();
      watch.followers.delete(follower);
      if (watch.followers.size > 0) return;
      watch.close();
      this.watches.delete(address.sessionHash);
    });
    return follower.start();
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

const shuttingDown = () => new Outage('The service is shutting down. Reconnect from the last cursor.');

function addressNamed({ tenant, principal: own }: Caller, fields: StreamRequest['fields']): SessionAddress {
  const principal = isName(fields.principal) ? fields.principal : own;
  return {
    ...ownerAddress(tenant, principal),
    sessionHash: sessionHashOf({ tenant, principal, ref: String(fields.ref) }),
  };
}
