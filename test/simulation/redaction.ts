import { Commit } from '#log';
import * as model from './model';
import type { Subject, World } from './world';
import { ifExists, type Step } from './writes';

const unaudited = { note() {}, async begin() {} } as never;

/** Mostly recent events, so that one commit is often redacted twice. */
export const redact: Step = (world, copy, subject) => {
  const { random } = world;
  const lastSeq = subject.model?.events.length ?? 0;
  const seqs = Array.from({ length: random.int(1, 4) }, () =>
    random.int(Math.max(1, lastSeq - random.pick([4, 20])), Math.max(1, lastSeq + Number(random.chance(0.05)))),
  );
  return world.write(
    copy,
    subject,
    ifExists((state) => model.redact(state, seqs)),
    () => copy.redactions.record(unaudited, subject.key, seqs),
  );
};

/** Once all deletions have run, neither store has a redacted event's data, nor a stand-in of what was removed. */
export function expectDestroyed(world: World, { key, model: state }: Subject): void {
  const { session, rows } = world.projection.stored(key);
  const [logged, standIns] = [world.stream, world.standIns].map(({ messages }) =>
    messages.filter(({ subject }) => subject.includes(key.sessionHash)).map(({ bytes }) => Commit.decode(bytes)),
  );
  for (const commit of [...logged, ...standIns, ...rows]) {
    const kept = commit.events().map(({ data }) => String(data));
    expect(kept).toEqual(kept.map((_, index) => state?.events[commit.firstSeq + index - 1].data));
  }
  for (const { counters } of standIns) expect(counters.lastSeq).toBeGreaterThan(state.removedThrough);
  expect([session?.attributes.redaction?.done, session?.attributes.erasure?.done]).not.toContain(false);
  if (standIns.length > 0) world.count('stood in');
}
