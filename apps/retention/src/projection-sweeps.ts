import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { Logger } from '#broker';
import { FeedProjector, locks, SearchSwitch, SqlLogins } from '#projections';
import { type Leave, Sweepers } from '#runtime';
import { inTurns } from '#shares';
import { SweepLocks } from './sweep-locks';

const SEARCH_PAUSE_MS = 2000;
const LOGINS_PAUSE_MS = 1000;

/** Looks after the feed, the search index and the SQL logins. */
@Injectable()
export class ProjectionSweeps implements OnApplicationBootstrap {
  constructor(
    private readonly feed: FeedProjector,
    private readonly search: SearchSwitch,
    private readonly logins: SqlLogins,
    private readonly sweepers: Sweepers,
    private readonly locks: SweepLocks,
    private readonly logger: Logger,
  ) {}

  onApplicationBootstrap(): void {
    const { sweepers } = this;
    sweepers.start('feed', () => this.feed.expire(Date.now()));
    sweepers.start(
      'search',
      (signal, leave) => this.adjustSearch(signal, leave),
      () => SEARCH_PAUSE_MS,
    );
    sweepers.start(
      'sql_logins',
      () => this.endOverdue(),
      () => LOGINS_PAUSE_MS,
    );
  }

  private async adjustSearch(signal: AbortSignal, leave: Leave): Promise<void> {
    const { search } = this;
    if ((await search.tenantsOutOfStep()).length === 0) return;
    await this.locks.exclusively(locks.search, signal, (held) =>
      inTurns(
        this.sweepers.arrivals(held, () => search.tenantsOutOfStep()),
        async function* (tenantHash) {
          try {
            yield* search.adjust(tenantHash);
          } catch (error) {
            leave(error);
          }
        },
      ),
    );
  }

  private async endOverdue(): Promise<void> {
    for (const login of await this.logins.endOverdue())
      this.logger.warn({ login }, 'Ended a connection of an SQL login that could have held up the services');
  }
}
