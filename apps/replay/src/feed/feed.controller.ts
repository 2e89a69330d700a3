import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { Host } from '#broker';
import { CHANGE_KINDS } from '#contracts';
import { limits, SECOND_MS, type TenantKey } from '#domain';
import { Log } from '#log';
import { FeedProjector, ProjectorProgress } from '#projections';
import { Authenticator, Operation, type WaitingCall } from '#runtime';
import { commaSeparated, RawJson } from '#wire';
import { FeedAudit } from './feed-audit';
import { decodeFeedCursor, encodeFeedCursor, type FeedCursor } from './feed-cursor';
import { type FeedPage, FeedPages } from './feed-pages';
import { FeedPlaces } from './feed-places';
import type { FeedQuery } from './fetch-rows';

/** A reader that waits is woken by the projector's notice. This is for one that is lost. */
const LOOK_AGAIN_MS = 5000;
/** Rows with nothing to show are passed over for this long, before the reader gets an empty page. */
const PASSING_MS = 1000;

@Controller()
export class FeedController {
  constructor(
    private readonly pages: FeedPages,
    private readonly places: FeedPlaces,
    private readonly projector: FeedProjector,
    private readonly progress: ProjectorProgress,
    private readonly audit: FeedAudit,
    private readonly authenticator: Authenticator,
    private readonly log: Log,
    private readonly host: Host,
  ) {}

  @Operation('feed.read')
  async read(@Payload() { grant: { tenant, caller }, request, arrival, idle }: WaitingCall<'feed.read'>) {
    const { after, kind, type, limit = limits.defaultPageItems, wait_seconds = 0 } = request;
    const startedAtMs = performance.now();
    const leftMs = (ofMs: number) => (this.host.stopping.aborted ? 0 : startedAtMs + ofMs - performance.now());
    const query = {
      ...{ limit, narrowed: kind !== undefined || type !== undefined },
      ...{ kinds: [kind ?? CHANGE_KINDS].flat(), types: type === undefined ? undefined : [type].flat() },
    };
    let cursor = after && after !== 'now' ? decodeFeedCursor(tenant, after, 'after') : null;
    await this.audit.record(caller);
    if (after === 'now') cursor = await this.places.now(tenant);

    for (;;) {
      // From before the read, so that a batch in between is not missed.
      const stored = this.progress.watch(this.projector, tenant.tenantHash);
      try {
        const page = await this.latestPage(tenant, cursor, query);
        const waitMs = leftMs(Math.max(wait_seconds * SECOND_MS, page.hasMore ? PASSING_MS : 0));
        if (page.changes.length > 0 || waitMs <= 0) {
          // The token may have run out, or been revoked, during the wait.
          if (wait_seconds > 0) await this.authenticator.identify(arrival.token);
          return render(tenant, page);
        }
        cursor = page.cursor;
        if (page.hasMore) continue;
        await idle(stored.wait(Math.min(waitMs, LOOK_AGAIN_MS, this.projector.ttlMs / 2)));
      } finally {
        stored.close();
      }
    }
  }

  /** A page is the last only if the feed has every write that was answered before. */
  private async latestPage(tenant: TenantKey, cursor: FeedCursor | null, query: FeedQuery): Promise<FeedPage> {
    const page = await this.pages.read(tenant, cursor, query);
    if (page.hasMore) return page;
    const unread = await Promise.all(page.through.map((position, shard) => this.log.hasAfter(tenant, shard, position)));
    if (!unread.includes(true)) return page;
    const caughtUp = await this.progress.caughtUp(this.projector, tenant);
    const later = await this.pages.read(tenant, cursor, query);
    return { ...later, hasMore: later.hasMore || !caughtUp };
  }
}

function render(tenant: TenantKey, { changes, cursor, hasMore }: FeedPage): RawJson {
  const tail = JSON.stringify({ next_cursor: encodeFeedCursor(tenant, cursor), has_more: hasMore });
  return new RawJson(['{"changes":[', commaSeparated(changes), `],${tail.slice(1)}`]);
}
