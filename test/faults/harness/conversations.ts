import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'nats';
import { SessionlogClient } from '#client';
import { eventually, newTenant } from '../../support';
import { ok, User } from '../../support/api';
import { insist } from './actors';
import type { Deployment } from './deployment';

const REFS = ['a', 'b', 'c', 'd'];
const PAUSE_MS = 400;

/**
 * Sessions that are written all the time. Each is followed on every gateway, and over NATS from the node `callerOn`.
 * None of these streams may end.
 */
export async function startConversations(deployment: Deployment, callerOn: number) {
  const token = await deployment.token({ tenant: newTenant(), principal: 'ada' });
  const users = deployment.urls.map((url) => new User({ url } as never, token));
  const { host, password } = new URL(deployment.natsUrl.split(',')[callerOn]);
  const nats = await connect({ servers: host, user: 'app', pass: password, inboxPrefix: '_INBOX_app' });
  const [writing, reading] = [new AbortController(), new AbortController()];
  setMaxListeners(0, reading.signal);
  const seat = { over: reading.signal, lastFailures: [], tally: { retries: 0, replays: 0, reconnects: 0 } };
  const failures = [];
  const note = (error) => reading.signal.aborted || failures.push(error);

  async function converse(ref: string, url: string) {
    const client = new SessionlogClient({ url, token, retry: { attempts: 1 } });
    const acknowledged = [];
    async function append() {
      const data = String(acknowledged.length);
      const answer = await insist(seat, () => client.append(ref, { type: 'message', data }, { idempotency_key: data }));
      acknowledged.push({ seq: answer.first_seq, data });
    }
    async function write() {
      while (!writing.signal.aborted) await append().then(() => sleep(PAUSE_MS));
    }
    async function follow(events) {
      const options = { from_seq: 1, signal: reading.signal, onRetry: note };
      for await (const event of new SessionlogClient({ nats, token }).follow(ref, options)) events.push(event);
    }

    await append();
    const tails = await Promise.all(users.map((user) => user.tail(ref, { from_seq: 1 })));
    const overNats = [];
    const followed = follow(overNats).catch(note);
    return { ref, acknowledged, tails, overNats, followed, written: write().catch(note) };
  }
  const sessions = await Promise.all(REFS.map((ref, index) => converse(ref, deployment.urls[index % users.length])));

  /** The failures of calls, and the last frames of streams that have ended. */
  const faults = () => [
    ...failures,
    ...sessions.flatMap(({ tails }) => tails.filter(({ isOpen }) => !isOpen).map(({ frames }) => frames.at(-1))),
  ];
  async function until(condition: (session: (typeof sessions)[number], at: number) => boolean) {
    await eventually(() => faults().length > 0 || sessions.every(condition), { timeoutMs: 120_000, everyMs: 200 });
    expect(faults()).toEqual([]);
  }

  return {
    /** Waits until each gateway's streams have a new event. */
    progress() {
      const before = sessions.map(({ acknowledged }) => acknowledged.length);
      return until(({ tails }, at) => tails.every(({ events }) => events.length > before[at]));
    },

    /** Each reader, and a new one, has exactly what was acknowledged. */
    async expectWhole() {
      writing.abort();
      await Promise.all(sessions.map(({ written }) => written));
      const readingsOf = ({ overNats, tails }) => [overNats, ...tails.map(({ events }) => events)];
      await until((session) => readingsOf(session).every(({ length }) => length >= session.acknowledged.length));
      for (const session of sessions) {
        const page = await eventually(() => ok(users[0].read(session.ref, { from_seq: 1, limit: 500 })));
        for (const events of [page.events, ...readingsOf(session)])
          expect(events.map(({ seq, data }) => ({ seq, data }))).toEqual(session.acknowledged);
      }
    },

    async close() {
      writing.abort();
      reading.abort();
      for (const { tails } of sessions) tails.forEach((tail) => tail.close());
      await Promise.all(sessions.flatMap(({ written, followed }) => [written, followed]));
      await nats.close();
    },
  };
}
