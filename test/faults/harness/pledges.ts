import { setTimeout as sleep } from 'node:timers/promises';
import { isSessionlogError, type SessionlogClient } from '#client';
import { limits } from '#domain';
import type { Random } from '../../simulation/random';
import { insist, type Seat } from './actors';
import type { Pledge } from './record';

interface Pledger extends Pick<Seat, 'stopping' | 'over' | 'tally'> {
  random: Random;
  clientOf(tenant: string, principal: string, scope?: string): Promise<SessionlogClient>;
  clientWith(token: string): SessionlogClient;
  pledges: Pledge[];
}

const EVENT = { type: 'message', data: 'evidence' };
/** What the docs allow a revocation to take. */
const IN_FORCE_AFTER_MS = 1000;
const RECENT = 8;

/** Places holds, sets policies, revokes, erases, redacts, renames, forks and shares, and keeps looking whether each of those is still so. */
export function keepPledges(pledger: Pledger) {
  const { random, clientOf, pledges, stopping } = pledger;
  const looks = new Map<Pledge, () => Promise<string>>();
  /** Sessions that wait to be held, erased or redacted, so that an older store has them as they were before. */
  const ripening: string[] = [];
  let serial = 0;
  let turn = 0;

  const codeOf = (call: () => Promise<unknown>) =>
    insist(pledger, call).then(
      () => 'accepted',
      (error) => (isSessionlogError(error) ? error.code : Promise.reject(error)),
    );
  const add = (kind: Pledge['kind'], name: string, expected: string, look: () => Promise<string>) => {
    const pledge = { kind, name, expected, found: [] };
    pledges.push(pledge);
    looks.set(pledge, look);
  };

  /**
   * A write that was retried could arrive once more after the erasure, and rightly begin a new session. So that one is
   * not used. It is still seen through, or it might land while the projection is being compared.
   */
  async function plant(): Promise<void> {
    const ref = `pledged-${serial++}`;
    const owner = await clientOf('keeps', 'cy');
    const append = () => owner.append(ref, [EVENT], { idempotency_key: 'k' });
    await append().then(
      () => ripening.push(ref),
      () => insist(pledger, append),
    );
  }

  const kinds = {
    async hold() {
      const [ref, owner, { admin }] = [
        ripening.shift(),
        await clientOf('keeps', 'cy'),
        await clientOf('keeps', 'root', 'admin'),
      ];
      if (!ref) return;
      await insist(pledger, () => admin.placeHold(ref, { principal: 'cy', reason: 'a dispute' }));
      add('hold', ref, 'ON_HOLD, 1 event', async () => {
        const code = await codeOf(() => owner.erase(ref));
        return `${code}, ${(await insist(pledger, () => owner.read(ref))).events.length} event`;
      });
    },
    async policy() {
      const limit = 1000 + serial++;
      const { admin } = await clientOf(`-${limit}`, 'root', 'admin');
      await insist(pledger, () => admin.putPolicy({ max_sessions_per_principal: limit }));
      const look = async () => String((await insist(pledger, () => admin.getPolicy())).max_sessions_per_principal);
      add('policy', `tenant ${limit}`, String(limit), look);
    },
    async revocation() {
      const principal = `revoked-${serial++}`;
      const [victim, { admin }] = [await clientOf('keeps', principal), await clientOf('keeps', 'root', 'admin')];
      await insist(pledger, () => admin.revokeTokens({ principal }));
      await sleep(IN_FORCE_AFTER_MS);
      add('revocation', principal, 'UNAUTHENTICATED', () => codeOf(() => victim.getPolicy()));
    },
    async erasure() {
      const [ref, owner] = [ripening.shift(), await clientOf('keeps', 'cy')];
      if (!ref) return;
      const code = await codeOf(() => owner.erase(ref, { forget: true }));
      if (code !== 'accepted' && code !== 'NOT_FOUND') throw new Error(`The erasure of ${ref} got ${code}`);
      add('erasure', ref, '0 events, listed 0 times', async () => {
        const { events } = await insist(pledger, () => owner.read(ref, { generation: 'all' }));
        const { sessions } = await insist(pledger, () => owner.listSessions({ prefix: ref }));
        return `${events.length} events, listed ${sessions.filter((each) => each.ref === ref).length} times`;
      });
    },
    async redaction() {
      const [ref, owner] = [ripening.shift(), await clientOf('keeps', 'cy')];
      if (!ref) return;
      await insist(pledger, () => owner.redact(ref, [1]));
      add('redaction', ref, 'null, replayed', async () => {
        const { replayed } = await insist(pledger, () => owner.append(ref, [EVENT], { idempotency_key: 'k' }));
        const { events } = await insist(pledger, () => owner.read(ref));
        return `${events.map(({ data }) => String(data))}, ${replayed ? 'replayed' : 'stored again'}`;
      });
    },
  };

  /** These need room in the log. Each takes a session of its own, so that no other pledge changes what it finds. */
  const ofChats = {
    async title(owner: SessionlogClient, ref: string) {
      await insist(pledger, () => owner.patchSession(ref, { title: ref }));
      add('title', ref, ref, async () => (await insist(pledger, () => owner.getSession(ref))).title);
    },
    async fork(owner: SessionlogClient, ref: string) {
      await insist(pledger, () => owner.fork(ref, { to: `fork of ${ref}` }));
      add('fork', ref, '1 events', () => eventsOf(owner, `fork of ${ref}`));
    },
    async share(owner: SessionlogClient, ref: string) {
      let attempts = 0;
      const create = () => ((attempts += 1), owner.createShare(ref));
      // Each attempt that timed out may make a share once a paused service goes on, and a long pause fills the session.
      const unlessFilled = (error) =>
        error.code === 'TOO_LARGE' && attempts > limits.shareLinks ? null : Promise.reject(error);
      const [kept, ended] = await Promise.all([1, 2].map(() => insist(pledger, create).catch(unlessFilled)));
      if (!kept || !ended) return;
      await insist(pledger, () => owner.append(ref, [EVENT]));
      await codeOf(() => owner.deleteShare(ref, ended.id));
      add('share', ref, '1 events', () => eventsOf(pledger.clientWith(kept.token), ref));
      add('share', ref, 'PERMISSION_DENIED', () => codeOf(() => pledger.clientWith(ended.token).read(ref)));
    },
    async cascade(owner: SessionlogClient, ref: string) {
      const child = `child of ${ref}`;
      await insist(pledger, () =>
        owner.append(child, [EVENT], { create: { parent: ref }, expected_seq: 0, idempotency_key: 'k' }),
      );
      await insist(pledger, () => owner.erase(ref, { cascade: true }));
      add('cascade', child, '0 events', () => eventsOf(owner, child));
    },
  };
  const eventsOf = async (reader: SessionlogClient, ref: string) =>
    `${(await insist(pledger, () => reader.read(ref, { generation: 'all' }))).events.length} events`;

  async function pledgeOfChats(): Promise<void> {
    const [ref, owner] = [`chat-${serial++}`, await clientOf('keeps', 'di')];
    await insist(pledger, () => owner.append(ref, [EVENT], { idempotency_key: 'k' }));
    const all = Object.values(ofChats);
    await all[turn++ % all.length](owner, ref);
  }

  const lookAt = async (pledge: Pledge) => void pledge.found.push(await looks.get(pledge)());
  const until = async (pauseMs: number, step: () => Promise<unknown>) => {
    while (await sleep(pauseMs, true, { signal: stopping }).catch(() => false)) await step();
  };
  const lookAtOne = () =>
    pledges.length > 0 && lookAt(random.pick(random.chance(0.7) ? pledges.slice(-RECENT) : pledges));

  return {
    running: Promise.all([
      until(1000, async () => ripening.length < 8 && plant()),
      until(1000, () => random.pick(Object.values(kinds))()),
      until(1000, pledgeOfChats),
      ...[1, 2].map(() => until(300, async () => lookAtOne())),
    ]),
    pledgeEachKind: () => Promise.all(Object.values(kinds).map((kind) => kind())),
    async lookAtAll() {
      for (const pledge of [...pledges]) await lookAt(pledge);
    },
  };
}
