import { NoRoom } from '#broker';
import { SessionQuota } from '#governance';
import { Heads, SessionWriter } from '#log';
import { Appends } from '../../apps/ingest/src/appends';
import { DraftWriter } from '../../apps/ingest/src/draft-writer';
import { NamedBlobs } from '../../apps/ingest/src/named-blobs';
import { RecentKeys } from '../../apps/ingest/src/recent-keys';
import { Pages } from '../../apps/replay/src/pages';
import { Cascades } from '../../apps/retention/src/cascades';
import { Deletions } from '../../apps/retention/src/deletions';
import { Erasures } from '../../apps/retention/src/erasures';
import { Redactions } from '../../apps/retention/src/redactions';
import { Replacements } from '../../apps/retention/src/replacements';
import { UnfinishedSweep } from '../../apps/retention/src/unfinished-sweep';
import { Forks } from '../../apps/session-lifecycle/src/forks';
import type { World } from './world';

export type Copy = ReturnType<typeof newCopy>;

const noBlobs = { afterPrune: async () => true, destroyGarbage: async () => true, async abandon() {} } as never;

/** One process's worth of the services' real classes, with its own caches. To crash is to be replaced by a new one. */
export function newCopy(world: World) {
  const { log, projection, watermarks } = world;
  const guard = world.guard as never;
  const policies = { of: async () => world.policy } as never;
  const room = {
    take: async () => world.full && Promise.reject(new NoRoom('The log is full.')),
    force: (_shard, _bytes, publish) => (world.full && world.count('freed while full'), publish()),
  };
  const bus = { connected: true, subscribe() {} } as never;
  const witness = { reachable: true, projectedHead: (of) => projection.projectedHead(of) };
  const heads = new Heads(bus, log, guard, witness as never);
  const writer = new SessionWriter(
    log,
    guard,
    heads,
    room as never,
    policies,
    new SessionQuota({ streams: [world.stream] } as never, null),
    { take: async () => null } as never,
    { onConflict() {}, onWriteFailure() {} },
  );
  const [histories, housekeeping] = [projection.histories as never, projection.housekeeping as never];
  const vault = { entries: () => [] } as never;
  const namedBlobs = new NamedBlobs(null, null, null);
  const erasures = new Erasures(writer, heads, log, null, null, { async write() {} } as never, null, noBlobs, null);
  const lag = { requireCaughtUp: async () => projection.project(Infinity) };
  const cascades = new Cascades(erasures, writer, projection.lists as never, lag as never);
  const [replacements, drafts] = [new Replacements(log, housekeeping), world.draftStore as never];
  return {
    writer,
    redactions: new Redactions(writer, histories),
    cascades,
    unfinished: new UnfinishedSweep(null, null, writer, cascades),
    forks: new Forks(writer, histories, policies, null),
    /** What one remembers goes stale by the real clock, which a seed does not repeat. */
    newDraftWriter: () => new DraftWriter(log, heads, guard, drafts, { take() {} } as never),
    appends: new Appends(writer, new RecentKeys(log, guard, histories), log, heads, guard, null, namedBlobs),
    pages: new Pages(histories, policies),
    deletions: new Deletions(
      bus,
      log,
      watermarks as never,
      heads,
      writer,
      vault,
      housekeeping,
      replacements,
      drafts,
      noBlobs,
    ),
  };
}
