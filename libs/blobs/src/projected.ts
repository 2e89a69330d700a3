import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Outage, type SessionAddress } from '#domain';
import { Log } from '#log';
import { Database, ProjectionLag } from '#projections';

/** SQL: an event names the blob of the row `b`. */
export const IS_NAMED = 'EXISTS (SELECT FROM blob_names n WHERE n.session_hash = b.session_hash AND n.id = b.id)';

/** SQL: the session of the row `b` is on hold. */
export const IS_HELD = 'EXISTS (SELECT FROM sessions s WHERE s.session_hash = b.session_hash AND s.hold)';

/** SQL: the names of session $1 are those of the log's shard $2 at position $3, or later. */
export const IS_PROJECTED = `(
  EXISTS (SELECT FROM checkpoints WHERE shard = $2 AND position >= greatest($3, rebuild_until)
    AND missed_through = 0 AND log_kept_through IS NULL)
  AND NOT EXISTS (SELECT FROM divergences WHERE session_hash = $1))`;

/** As long as any other request waits for a mend. */
const MEND_PATIENCE_MS = 3000;
/** On a busy shard `hurry` returns with the next batch, which it has cut short for all tenants. */
const LEAST_PAUSE_MS = 250;

/** Whether a blob may be named or destroyed is decided only on names that are as new as the session's head. */
@Injectable()
export class Projected {
  constructor(
    private readonly database: Database,
    private readonly log: Log,
    private readonly lag: ProjectionLag,
  ) {}

  /** `text` gives one row, with `IS_PROJECTED` as `projected`. Its own values begin at $4. */
  async query<Row>(
    address: SessionAddress,
    position: number,
    text: string,
    values: unknown[],
    { patienceMs = MEND_PATIENCE_MS } = {},
  ): Promise<Row> {
    const shard = this.log.shardOf(address);
    const given = [address.sessionHash, shard, position, ...values];
    const untilMs = performance.now() + patienceMs;
    for (let mayWait = true, again = false; ; again = true) {
      const [row] = await this.database.queryFor<[Row & { projected: boolean }]>(address, text, given);
      if (row.projected) return row;
      if (!mayWait) throw new Outage("Blobs need Postgres, which is behind the session's log. Nothing was done.");
      const [reached] = await Promise.all([this.lag.hurry(shard, position), again && sleep(LEAST_PAUSE_MS)]);
      // If Postgres has the position and its names still do not count, it is being mended or rebuilt.
      mayWait = reached && performance.now() < untilMs;
    }
  }
}
