import { Injectable } from '@nestjs/common';
import { Outage, type TenantKey } from '#domain';
import { Policies } from '#governance';
import { Log } from '#log';
import { FeedStore, LAST_RANK, ProjectionLag } from '#projections';
import { LaterRemovals } from '../later-removals';
import type { FeedCursor } from './feed-cursor';
import { FeedPlaces } from './feed-places';
import { type FeedQuery, type FetchedRow, fetchRows } from './fetch-rows';
import { PageFiller, type Stop } from './page-filler';
import { renderChange, renderForgetting } from './render-change';

export interface FeedPage {
  readonly changes: readonly Buffer[];
  readonly cursor: FeedCursor;
  readonly hasMore: boolean;
  /** How far the feed had come, by shard. */
  readonly through: readonly number[];
}

/** Reads what the feed has stored after a cursor. */
@Injectable()
export class FeedPages {
  constructor(
    private readonly store: FeedStore,
    private readonly places: FeedPlaces,
    private readonly lag: ProjectionLag,
    private readonly laterRemovals: LaterRemovals,
    private readonly policies: Policies,
    private readonly log: Log,
  ) {}

  /** Null stands for the start. */
  async read(tenant: TenantKey, after: FeedCursor | null, query: FeedQuery): Promise<FeedPage> {
    const { retention: window } = await this.policies.of(tenant);
    const caughtUp = await this.lag.caughtUp(tenant);
    const nowMs = Date.now();
    const { state, cursor, forgettingMs, rows, exhausted, cutShort } = await this.store.read(
      tenant,
      async (snapshot) => {
        const cursor = this.places.checked(after, snapshot.state, nowMs);
        const forgettingMs = await snapshot.nextForgettingMs(
          cursor.places.map(({ position, began }) => ({
            position: Math.max(position, began),
            rank: LAST_RANK,
            through: Number.MAX_SAFE_INTEGER,
          })),
        );
        return {
          state: snapshot.state,
          cursor,
          forgettingMs,
          ...(await fetchRows(snapshot, cursor, query, { window, nowMs })),
        };
      },
    );
    await this.places.refuseBeyondLog(cursor, state);
    const lagging = !caughtUp || (await this.lag.mayHaveMissed(state.checkpoints));
    const overtaken = await this.laterRemovals.among(lagging ? rows.flatMap(({ session }) => session ?? []) : []);

    const page = new PageFiller(cursor.places, query.limit, query.types);
    const stopped = this.fill(page, rows, overtaken);
    const searched = stopped ? null : exhausted;
    searched?.forEach(({ position, through }, shard) => {
      if (through >= position) page.move(shard, { position: through, rank: LAST_RANK, seq: 0 });
    });
    // A forgetting that this page has passed no longer counts, and any that it has not was recorded no earlier.
    const passedAll =
      searched &&
      !cutShort &&
      searched.every(({ through }, shard) => through >= (state.checkpoints[shard]?.rebuild_until ?? 0));
    const sinceMs = passedAll ? nowMs : Math.min(nowMs, forgettingMs ?? nowMs);
    return {
      changes: page.changes,
      cursor: { history: cursor.history, sinceMs, places: page.places },
      hasMore: !searched || cutShort,
      through: state.through,
    };
  }

  /** True if it stops before the last row. Nothing is skipped: a row that cannot be shown yet holds up those after it. */
  private fill(page: PageFiller, rows: readonly FetchedRow[], overtaken: ReadonlySet<string>): boolean {
    for (const [index, fetched] of rows.entries()) {
      const { row, address, unsettled } = fetched;
      const stop = unsettled || overtaken.has(row.session_hash) ? 'unsettled' : take(page, fetched);
      if (!stop) continue;
      if (stop === 'damaged' && address) this.log.suspect(address);
      if (stop === 'full' || index > 0 || page.changes.length > 0) return true;
      throw new Outage(
        'The next change is of a session that is being projected, or has to be mended. Try again shortly.',
      );
    }
    return false;
  }
}

function take(page: PageFiller, { row, session, events }: FetchedRow): Stop | null {
  if (row.kind === 'forgotten') return page.take(row, renderForgetting(row));
  if (!session) return page.take(row);
  if (!events) return page.take(row, renderChange(row, session.attributes));
  return page.takeEvents(row, session.attributes, events.wanted, events.commits);
}
