import { connect } from 'nats';
import { eventually, freePort, startStack, type Stack } from '../support';
import { ok, pauseProjector, Tenant, type User } from '../support/api';

jest.setTimeout(300_000);

const MIB = 2 ** 20;

let stack: Stack;
let metricsUrl: string;
beforeAll(async () => {
  const port = await freePort();
  metricsUrl = `http://127.0.0.1:${port}/metrics`;
  stack = await startStack({ env: { SESSIONLOG_METRICS_PORT: String(port) } });
});
afterAll(() => stack.stop());

async function metric(name: string): Promise<number> {
  return Number(new RegExp(`^${name} (.+)$`, 'm').exec(await (await fetch(metricsUrl)).text())[1]);
}

describe('a reader that stops reading', () => {
  const EVENTS = 128;
  const EVENT = 'x'.repeat(MIB / 4);
  const everySeq = Array.from({ length: EVENTS }, (_, index) => index + 1);
  let alice: User;
  let tails;

  beforeAll(async () => {
    alice = await new Tenant(stack).user();
    tails = {};
    for (const name of ['quick', 'late', 'gone']) {
      tails[name] = await alice.tail('main');
      await tails[name].until('caught_up');
      if (name !== 'quick') tails[name].response.pause();
    }
    for (let sent = 0; sent < EVENTS; sent++) await ok(alice.append('main', [EVENT]));
  });

  /** What the tail got, and then what a new one gets from its last cursor, if it was dropped. */
  async function readToTheEnd(tail) {
    tail.response.resume();
    await eventually(() => !tail.isOpen || tail.events.length === EVENTS, { timeoutMs: 120_000 });
    tail.close();
    if (tail.events.length === EVENTS) return tail.events.map(({ seq }) => seq);
    const next = await alice.tail('main', { after: tail.events.at(-1)?.cursor });
    await next.until('caught_up');
    next.close();
    return [...tail.events, ...next.events].map(({ seq }) => seq);
  }

  it('holds up no other reader, and misses nothing when it reads on', async () => {
    expect(await readToTheEnd(tails.quick)).toEqual(everySeq);
    expect(await readToTheEnd(tails.late)).toEqual(everySeq);
  });

  it('has only a small part of the session held for it', async () => {
    const bob = await new Tenant(stack).user();
    const tail = await bob.tail('main');
    await tail.until('caught_up');
    tail.response.pause();
    for (let sent = 0; sent < EVENTS; sent++) await ok(bob.append('main', [EVENT]));

    // After an erasure, whatever still arrives was in the gateway's buffer or the kernel's.
    await ok(bob.erase('main'));
    tail.response.resume();
    await tail.ended;
    expect(tail.events.length).toBeLessThan(EVENTS / 2);
  });

  it('is dropped in the end, and misses nothing if it comes back with its cursor', async () => {
    await eventually(async () => (await metric('sessionlog_open_streams')) === 0, { timeoutMs: 120_000 });
    expect(await readToTheEnd(tails.gone)).toEqual(everySeq);
  });
});

describe('a flood of appends', () => {
  it('is refused past the requests that ingest holds, and each request gets its own true answer', async () => {
    const alice = await new Tenant(stack).user();
    const pattern = 'sessionlog.v1.events.append';
    const data = { token: alice.token, ref: 'main', durability: 'projected', events: [{ type: 'delta', data: 1 }] };
    const sent = Buffer.from(JSON.stringify({ id: '1', pattern, data }));
    const connection = await connect({ ...stack.connection.nats, noAsyncTraces: true });

    // With the projector paused, no request is finished until one has been refused.
    const resumeProjector = await pauseProjector(stack);
    const pending = Array.from({ length: 8000 }, () => connection.request(pattern, sent, { timeout: 120_000 }));
    await Promise.race(pending).finally(resumeProjector);
    const replies = await Promise.all(pending).finally(() => connection.close());

    const answers = replies.map((reply) => JSON.parse(reply.string()).response);
    const seqs = answers.flatMap(({ data }) => data?.first_seq ?? []);
    const errors = answers.flatMap(({ error }) => error ?? []);
    const refused = errors.filter(({ detail }) => /Nothing was (done|stored)/.test(detail));
    expect(errors.filter(({ retryable }) => !retryable)).toEqual([]);
    expect(refused.length).toBeGreaterThan(0);
    expect(new Set(seqs).size).toBe(seqs.length);

    const stored = (await ok(alice.append('main', ['after the flood']))).first_seq - 1;
    expect(stored).toBeGreaterThanOrEqual(Math.max(...seqs));
    expect(stored).toBeLessThanOrEqual(answers.length - refused.length);
  });
});
