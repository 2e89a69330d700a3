import { setMaxListeners } from 'node:events';
import { type Fetch, SessionlogClient } from '#client';
import { DAY_MS } from '#domain';
import { Random } from '../../simulation/random';
import { eventually, newTenant } from '../../support';
import * as actors from './actors';
import type { Deployment } from './deployment';
import { keepPledges } from './pledges';
import type { Pledge, Reading, SessionRecord } from './record';

const { conditionalWriter, eraser, insist, interrupter, resetter, runner, stopper, writer } = actors;

const WINDOW_MS = 5000;
/** Short, so that a retry often overtakes a request that is still on its way. */
const CLIENT_TIMEOUT_MS = 1500;

/** Tenants and principals share refs, so that a mix-up of owners has something to leak. */
const SESSIONS = [
  { tenant: 'keeps', principal: 'ada', ref: 'main', cast: [writer, writer] },
  { tenant: 'keeps', principal: 'bob', ref: 'main', cast: [writer, conditionalWriter, resetter] },
  { tenant: 'keeps', principal: 'ada', ref: 'run', cast: [runner, runner, interrupter, stopper, resetter] },
  { tenant: 'keeps', principal: 'bob', ref: 'run', cast: [writer, eraser] },
  { tenant: 'prunes', principal: 'ada', ref: 'main', cast: [writer] },
  { tenant: 'prunes', principal: 'bob', ref: 'main', cast: [writer, resetter] },
];

export type Workload = Awaited<ReturnType<typeof startWorkload>>;

const lastSeqOf = ({ appends }: SessionRecord) =>
  appends.reduce((last, { firstSeq = -Infinity, count }) => Math.max(last, firstSeq + count - 1), 0);

const impatient = (init: RequestInit) => ({ ...init, signal: AbortSignal.timeout(CLIENT_TIMEOUT_MS) });

function reachedSeq({ items }: Reading): number {
  const last = items.at(-1) ?? { seq: 0 };
  return 'seq' in last ? last.seq : last.missing.to_seq;
}

/** Clients that append with retries, fight over leases, reset, erase and follow, and record all that they are told. */
export async function startWorkload(deployment: Pick<Deployment, 'urls' | 'token'>, seed: number, send: Fetch = fetch) {
  const [stopping, over] = [new AbortController(), new AbortController()];
  setMaxListeners(0, stopping.signal, over.signal);
  const shared = {
    stopping: stopping.signal,
    over: over.signal,
    lastFailures: [],
    tally: { retries: 0, replays: 0, reconnects: 0 },
  };
  const tenants = { keeps: newTenant(), prunes: newTenant() };
  const random = new Random(seed);

  const clientWith = (token: string) =>
    new SessionlogClient({
      url: '',
      // A fork would otherwise wait five minutes for a process that has been killed.
      fetch: (path, init) => send(random.pick(deployment.urls) + path, path.endsWith('/fork') ? impatient(init) : init),
      token,
      timeoutMs: CLIENT_TIMEOUT_MS,
      retry: { attempts: 1, minDelayMs: 100, maxDelayMs: 400 },
    });
  const clientOf = async (tenant: string, principal: string, scope?: string) =>
    clientWith(await deployment.token({ tenant: tenants[tenant] ?? tenants.keeps + tenant, principal, scope }));

  for (const [tenant, days] of Object.entries({ keeps: null, prunes: WINDOW_MS / DAY_MS })) {
    const { admin } = await clientOf(tenant, 'root', 'admin');
    const retention = { message_ttl_days: days, prune_grace_hours: 0 };
    await insist(shared, () => admin.putPolicy({ retention, reset: { mode: 'none' } }));
  }

  const writing: Promise<unknown>[] = [];
  const following: Promise<unknown>[] = [];
  const sessions = [];
  for (const { tenant, principal, ref, cast } of SESSIONS) {
    const record: SessionRecord = {
      owner: `${tenant}/${principal}/${ref}`,
      windowMs: tenant === 'prunes' ? WINDOW_MS : null,
      erased: false,
      appends: [],
      grants: [],
      readings: [],
      frames: [],
      surprises: [],
    };
    const client = await clientOf(tenant, principal);
    const seat = (name: string) => ({ ...shared, name, client, ref, record, random: random.fork() });
    const note = (name: string) => (error) =>
      over.signal.aborted || record.surprises.push(`${name} got ${error.code}: ${error.message}`);

    const tail: Reading = { reader: 'tail', fromSeq: 1, throughSeq: 0, items: [] };
    record.readings.push(tail);
    following.push(actors.follower(seat('tail'), tail).catch(note('tail')));
    await insist(shared, () => client.putSession(ref));
    writing.push(...cast.map((act, index) => act(seat(act.name + index)).catch(note(act.name))));
    sessions.push({ record, tail, auditor: seat('auditor') });
  }
  const records: SessionRecord[] = sessions.map(({ record }) => record);

  const pledges: Pledge[] = [];
  const pledger = keepPledges({ ...shared, random: random.fork(), clientOf, clientWith, pledges });
  writing.push(
    pledger.running.catch(
      (error) => over.signal.aborted || records[0].surprises.push(`A pledge got ${error.code}: ${error.message}`),
    ),
  );

  return {
    records,
    pledges,
    pledge: pledger.pledgeEachKind,
    lookAtPledges: pledger.lookAtAll,
    tally: shared.tally,

    /** Waits until `count` sessions have had a new append acknowledged, and their tails have got it. */
    async progress(count = sessions.length) {
      const before = records.map(lastSeqOf);
      const stuck = () =>
        sessions.filter(({ record, tail }, at) => Math.min(lastSeqOf(record), reachedSeq(tail)) <= before[at]);
      await eventually(
        () => {
          expect(records.flatMap(({ surprises }) => surprises)).toEqual([]);
          if (sessions.length - stuck().length >= count) return;
          const places = stuck().map(
            ({ record, tail }) => `${record.owner} (at ${lastSeqOf(record)}, its tail at ${reachedSeq(tail)})`,
          );
          throw new Error(
            [`No progress in ${places.join(', ')}. The last failures:`, ...new Set(shared.lastFailures)].join('\n'),
          );
        },
        { timeoutMs: 120_000 },
      );
    },

    /** Lets the writers finish, reads every session whole, and gives the tails time to reach the end. */
    async finish() {
      stopping.abort();
      await Promise.all(writing);
      await pledger.lookAtAll();
      for (const { record, tail, auditor } of sessions) {
        tail.throughSeq = lastSeqOf(record);
        await actors.read(auditor, 1, tail.throughSeq);
      }
      // A tail that stays behind is the checker's to report.
      const arrived = () => sessions.every(({ tail }) => reachedSeq(tail) >= tail.throughSeq);
      await eventually(arrived, { timeoutMs: 60_000 }).catch(() => undefined);
      over.abort();
      await Promise.all(following);
    },

    abandon() {
      stopping.abort();
      over.abort();
    },
  };
}
