import { type Log, SessionWriter } from '#log';
import { Appends } from '../../apps/ingest/src/appends';
import { RecentKeys } from '../../apps/ingest/src/recent-keys';
import { Pages } from '../../apps/replay/src/pages';
import { Disposals } from '../../apps/retention/src/disposals';
import type { MemoryProjection } from './memory-projection';

export type Copy = ReturnType<typeof newCopy>;

/** One process's worth of the services' real classes, with its own caches. To crash is to be replaced by a new one. */
export function newCopy(log: Log, projection: MemoryProjection, policies) {
  const nothing = () => undefined;
  const guard = { era: 1, confirm: nothing, reserve: nothing };
  const writer = new SessionWriter(log, guard as never, policies, nothing);
  const logger = {
    warn({ err }) {
      if (!/no answer in time/.test(err.message)) throw err;
    },
  };
  const platform = { log, policies, logger } as never;
  const storage = { guard, writer, histories: projection.histories } as never;
  const disposals = new Disposals(platform, storage, projection.housekeeping as never);
  return {
    writer,
    appends: new Appends(platform, storage, new RecentKeys(platform, storage)),
    pages: new Pages(platform, storage),
    disposals: Object.assign(disposals, { vault: { entries: () => [] } }) as Disposals,
  };
}
