import { Heads, NoRoom, Quota, SessionWriter } from '#log';
import { Appends } from '../../apps/ingest/src/appends';
import { RecentKeys } from '../../apps/ingest/src/recent-keys';
import { Pages } from '../../apps/replay/src/pages';
import { Disposals } from '../../apps/retention/src/disposals';
import type { World } from './world';

export type Copy = ReturnType<typeof newCopy>;

/** One process's worth of the services' real classes, with its own caches. To crash is to be replaced by a new one. */
export function newCopy(world: World) {
  const { log, projection, marks } = world;
  const guard = world.guard as never;
  const policies = { of: async () => world.policy };
  const room = {
    take: async () => world.full && Promise.reject(new NoRoom('The log is full.')),
    force: (_shard, _bytes, publish) => (world.full && world.count('freed while full'), publish()),
  };
  const heads = new Heads(log, guard, { reachable: true, projectedHead: (of) => projection.projectedHead(of) });
  const observer = { onConflict() {}, onFailure() {} };
  const writer = new SessionWriter(
    log,
    guard,
    heads,
    room as never,
    policies as never,
    new Quota(log),
    { take: async () => null },
    observer,
  );
  const platform = { log, policies, bus: { connected: true } } as never;
  const storage = { guard, heads, writer, histories: projection.histories, deployment: { marks } } as never;
  const disposals = new Disposals(platform, storage, projection.housekeeping as never);
  return {
    writer,
    appends: new Appends(platform, storage, new RecentKeys(platform, storage)),
    pages: new Pages(platform, storage),
    disposals: Object.assign(disposals, { vault: { entries: () => [] } }) as Disposals,
  };
}
