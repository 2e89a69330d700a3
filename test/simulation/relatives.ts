import * as rules from '#domain';
import type { Copy } from './copy';
import * as model from './model';
import { expected, page, rendered } from './reads';
import type { Subject, World } from './world';
import type { Step } from './writes';

// Forks and cascades take several commits, and the network may fail each of them.

const forget = (copy: Copy, key: rules.SessionKey) =>
  copy.writer.decide(key, (session, { nowMs }) => rules.erase(session, { nowMs, forget: true }));
const unmodelled = (world: World, copy: Copy, work: () => Promise<unknown>, beforePublish = () => {}) =>
  world.during(copy, () => (beforePublish(), () => undefined), work);

/** Asks once or twice, so that some forks are finished by a repeat, and some are left half done. */
export const fork: Step = async (world, copy, subject) => {
  const { random } = world;
  const [target, lastSeq] = [world.other(subject, 'copy'), subject.model?.events.length];
  if (!lastSeq) return;
  const title = `Fork ${Object.keys(subject.forks).length}`;
  const request = { ref: 'main', through_seq: random.int(Math.max(1, lastSeq - 8), lastSeq), create: { title } };
  const allowed = (subject.forks[title] = []);
  const look = () => {
    const { state, gone } = expected(world, subject);
    const events = model.excerpt(state, request.through_seq);
    if (events[0]?.seq > gone) allowed.push(events);
    return events[0]?.seq > gone;
  };

  for (let tries = random.int(1, 2); tries > 0; tries--) {
    look();
    const outcome = await unmodelled(world, copy, () => copy.forks.fork(subject.key, target, request), look);
    const isThere = await readFork(world, copy, subject);
    if (!outcome) world.count(isThere ? 'fork unanswered' : 'fork cut off');
    else if (!outcome['code']) expect(isThere).toBe(title);
    else if (outcome['code'] !== 'ALREADY_EXISTS') expect([look(), isThere]).toEqual([false, null]);
  }
};

/** A fork is whole or not there. Gives its title. */
export async function readFork(world: World, copy: Copy, subject: Subject): Promise<string | null> {
  const answer = await page(copy, { key: world.other(subject, 'copy') }, { generation: 'all', limit: 500 });
  if (answer.availability === 'unknown') return null;
  const { retention } = world.policy;
  const asRead = (source: model.Model['events']) => {
    const events = source.map((event, index) => ({ ...event, seq: index + 1, generation: 1 }));
    const gone = model.goneThrough(
      { ...model.newModel(), events },
      rules.cutoffMs(retention, world.nowMs),
      retention.unit,
    );
    return { events: rendered(events.slice(gone)), gone };
  };
  expect(subject.forks[answer.title].map(asRead)).toContainEqual({
    events: answer.events,
    gone: answer.missing?.to_seq ?? 0,
  });
  world.count('fork read');
  return answer.title;
}

export const dropFork: Step = (world, copy, subject) => {
  const key = world.other(subject, 'copy');
  return unmodelled(world, copy, () => copy.unfinished['finish'](key).then(() => forget(copy, key)));
};

/** A cascade and a new grandchild, either of which runs between the other's commits. The root's erasure decides for all. */
export const cascade: Step = async (world, copy, subject) => {
  const { random, race, raceChance } = world;
  if (world.full) return;
  await world.mender.settle();
  const keys = ['root', 'child', 'grandchild'].map((ref) => world.other(subject, ref));
  const create = (via: Copy, index: number) => {
    const request = { events: [{ type: 'note', data: Buffer.from('1') }], create: { parent: keys[index - 1]?.ref } };
    return unmodelled(world, via, () => via.appends.append(keys[index], request as never));
  };
  const command = { forget: random.chance(0.5), actor: 'ada' };
  const erase = (via: Copy) =>
    unmodelled(world, via, async () => {
      const root = await via.writer.decide(keys[0], (session, { nowMs }) =>
        rules.beginCascade(session, { ...command, nowMs }),
      );
      await via.cascades.finish({ tenantHash: keys[0].tenantHash, principal: 'ada' }, root.attributes);
    });
  const calmly = async (work: (key: rules.SessionKey, index: number) => Promise<unknown>, some = keys) => {
    world.calm = true;
    for (const [index, key] of some.entries()) await unmodelled(world, copy, () => work(key, index));
    world.calm = false;
  };

  await calmly((_, index) => create(copy, index), keys.slice(0, 2));
  const [first, ...rest] = random.shuffle([erase, (via: Copy) => create(via, 2)]);
  const second = async () => rest.pop()?.(world.copies.find((other) => other !== copy));
  Object.assign(world, { race: second, raceChance: 0.5 });
  await first(copy);
  Object.assign(world, { race, raceChance: 0 });
  await second();
  world.raceChance = raceChance;
  for (const land of world.stream.late.splice(0)) land();
  await calmly((key) => copy.unfinished['finish'](key));

  const left = [];
  for (const key of keys) left.push((await page(copy, { key }, { generation: 'all' })).events.length);
  expect(left).toEqual(left[0] === 0 ? [0, 0, 0] : [1, 1, left[2]]);
  world.count(left[0] === 0 ? 'cascaded' : 'cascade lost');
  await calmly((key) => forget(copy, key));
};
