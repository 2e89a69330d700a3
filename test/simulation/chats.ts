import * as rules from '#domain';
import * as model from './model';
import { expected, page, rendered } from './reads';
import { ifExists, someToken, type Step } from './writes';

const MOST_SHARES = 32;

export const stop: Step = (world, copy, subject) => {
  const graceMs = world.random.pick([0, 5000, 60_000]);
  const epoch = world.random.chance(0.5) ? someToken(world, subject)?.epoch : undefined;
  return world.write(
    copy,
    subject,
    ifExists((state) => model.stop(state, graceMs, epoch)),
    () => copy.writer.decide(subject.key, (session, context) => rules.stopRun(session, { ...context, graceMs, epoch })),
  );
};

export const rename: Step = (world, copy, subject) => {
  const title = `Title ${world.random.int(0, 2 ** 40)}`;
  const expectation = (state) => (state.erased ? { code: 'NOT_FOUND' } : ((state.title = title), {}));
  return world.write(copy, subject, ifExists(expectation), () =>
    copy.writer.decide(subject.key, (session, context) =>
      rules.patchSettings(session, { ...context, patch: { title } }),
    ),
  );
};

/** Only the lease's holder adds to a draft, and only at its end. */
export const writeChunks: Step = async (world, copy, subject) => {
  const token = someToken(world, subject);
  if (!token) return;
  const name = `${token.incarnation} ${token.epoch}`;
  const [length = 0, state] = [subject.drafts[name], world.view(subject)];
  const first_index = Math.max(0, length + world.random.int(-2, 1));
  const refusal =
    ((!subject.model || token.incarnation !== subject.incarnation) && { code: 'PERMISSION_DENIED' }) ||
    [model.renew(state, token.epoch)].find(({ code }) => code) ||
    (first_index > length && { code: 'DRAFT_GAP', next_index: length });
  const receipt = { next_index: Math.max(length, first_index + 2), stop_requested: Boolean(state.lease?.stopByMs) };

  const request = { lease: token.lease, first_index, chunks: ['1', '2'].map((text) => Buffer.from(text)) };
  const answer = await world.during(copy, null, () => copy.newDraftWriter().write(subject.key, request as never));
  expect(answer).toMatchObject(refusal || receipt);
  if (!refusal) subject.drafts[name] = receipt.next_index;
  world.count(refusal ? `chunks ${refusal['reason'] ?? refusal.code}` : 'chunks taken');
};

export const loseDrafts: Step = async (world) => {
  world.draftStore.ends.clear();
  for (const subject of world.subjects) subject.drafts = {};
};

export const share: Step = async (world, copy, subject) => {
  const { state, gone } = expected(world, subject);
  if (state.events.length === 0) return;
  const [id, seq, { incarnation }] = [
    `share-${subject.shares.length}`,
    world.random.int(1, state.events.length),
    subject,
  ];
  const { excerpt, seen } = await world.projection.histories.read(subject.key, async (history) => ({
    excerpt: await history.excerpt(world.policy.retention, seq),
    seen: history.session.attributes,
  }));
  expect(excerpt.code).toBe(seq <= gone ? 'DATA_LOSS' : undefined);
  if (excerpt.code) return;

  subject.shares.push({ id, incarnation: seen.incarnation });
  const expectation = (now: model.Model) => {
    if (subject.incarnation !== incarnation) return { code: 'NOT_FOUND' };
    if (seq <= now.removedThrough) return { code: 'DATA_LOSS' };
    if (Object.keys(now.shares).length === MOST_SHARES) return { code: 'TOO_LARGE' };
    now.shares = { ...now.shares, [id]: { title: now.title, events: model.excerpt(now, seq) } };
    return {};
  };
  const terms = { id, excerpt, seen, ttlMs: 300 * rules.DAY_MS, maxShareDays: 365, revokedThroughMs: 0 };
  await world.write(copy, subject, expectation, () =>
    copy.writer.decide(subject.key, (session, { nowMs }) => rules.createShareLink(session, { ...terms, nowMs })),
  );
};

export const unshare: Step = async (world, copy, subject) => {
  const { id } = world.random.pick(subject.shares.slice(-4)) ?? { id: 'never made' };
  const expectation = (state: model.Model) => {
    const { [id]: ended, ...rest } = state.shares;
    state.shares = rest;
    return ended ? {} : { code: 'NOT_FOUND' };
  };
  await world.write(copy, subject, expectation, () =>
    copy.writer.decide(subject.key, (session, { nowMs }) => rules.endShareLink(session, { nowMs, id })),
  );
};

/** Its reader gets what was shared and is retained, whatever has been written since. */
export const readShare: Step = async (world, copy, subject) => {
  const link = world.random.pick(subject.shares.slice(-4));
  if (!link) return;
  const { state, gone } = expected(world, subject);
  const answer = await page(copy, subject, { generation: 'all', limit: 500 }, { ...link, share: link.id });
  const shared = state.shares[link.id];
  const kept = shared?.events.filter(({ seq }) => seq > gone).map(({ seq }) => state.events[seq - 1]);
  expect(answer).toMatchObject(
    shared ? { title: shared.title, events: rendered(kept) } : { code: 'PERMISSION_DENIED' },
  );
  if (shared) expect(answer.availability === 'retained').toBe(kept.length === shared.events.length);
  world.count(shared ? 'share read' : 'share ended');
};
