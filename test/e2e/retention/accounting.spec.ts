import fc from 'fast-check';
import { DAY_MS as DAY } from '#domain';
import { ok, type User } from '../../support/api';
import { without } from '../../support/stored';
import { useTimedStack } from '../../support/timed-stack';
import { keeping, range } from './shorthand';

const timed = useTimedStack();

const step = fc.oneof(
  { weight: 5, arbitrary: fc.record({ do: fc.constant('append'), count: fc.integer({ min: 1, max: 3 }) }) },
  { weight: 4, arbitrary: fc.record({ do: fc.constant('wait'), days: fc.integer({ min: 1, max: 2 }) }) },
  {
    weight: 3,
    arbitrary: fc.record({
      do: fc.constant('policy'),
      // Half days, so that no event is ever near the boundary.
      days: fc.constantFrom(0.5, 1.5, 3.5, null),
      unit: fc.constantFrom('event', 'generation'),
    }),
  },
  { weight: 2, arbitrary: fc.record({ do: fc.constant('sweep') }) },
  { weight: 2, arbitrary: fc.record({ do: fc.constant('reset') }) },
  { weight: 1, arbitrary: fc.record({ do: fc.constant('erase') }) },
);

/** What the session should show, worked out from the whole list of its events. */
class Model {
  events: { seq: number; day: number; generation: number }[] = [];
  window = { days: 1.5 as number | null, unit: 'event' };
  day = 0;
  generation = 1;
  removedSeq = 0;
  erasedSeq = 0;

  get goneSeq() {
    const { days, unit } = this.window;
    const dayOf = (event) =>
      (unit === 'event' ? event : this.events.findLast((each) => each.generation === event.generation)).day;
    return Math.max(
      this.removedSeq,
      this.events.filter((event) => this.day - dayOf(event) > (days ?? Infinity)).length,
    );
  }

  expected(asked: number[]) {
    const gone = asked.filter((seq) => seq <= this.goneSeq);
    const seqs = asked.slice(gone.length);
    if (gone.length === 0) return { availability: 'retained', reason: null, missing: null, seqs };
    return {
      availability: seqs.length > 0 ? 'partial' : 'aged_out',
      reason: gone[0] <= this.erasedSeq ? 'erased' : 'outside_retention_window',
      missing: { from_seq: gone[0], to_seq: gone.at(-1) },
      seqs,
    };
  }
}

/** Every page must make the same claims, and each event must hold what was stored under its `seq`. */
async function readAll(alice: User, generation: string) {
  const pages = [await ok(alice.read('main', { generation, limit: 6 }))];
  while (pages.at(-1).has_more)
    pages.push(await ok(alice.read('main', { generation, limit: 6, after: pages.at(-1).next_cursor })));
  const [{ availability, reason, missing }] = pages;
  for (const page of pages) expect(page).toMatchObject({ availability, reason, missing });
  const events = pages.flatMap((page) => page.events);
  expect(events.map(({ data }) => data)).toEqual(events.map(({ seq }) => `event ${seq}`));
  return { availability, reason, missing, seqs: events.map(({ seq }) => seq) };
}

async function play(steps) {
  const { alice, setPolicy } = await timed.tenant(keeping(1.5));
  const model = new Model();
  await ok(alice.put('/v1/sessions/main', {}));

  const actions = {
    async append({ count }) {
      const seqs = range(model.events.length + 1, model.events.length + count);
      await ok(
        alice.append(
          'main',
          seqs.map((seq) => `event ${seq}`),
        ),
      );
      model.events.push(...seqs.map((seq) => ({ seq, day: model.day, generation: model.generation })));
    },
    wait({ days }) {
      timed.advance(days * DAY);
      model.day += days;
    },
    async policy({ days, unit }) {
      await setPolicy(keeping(days, { unit }));
      model.window = { days, unit };
    },
    async reset() {
      await ok(alice.reset('main'));
      model.generation += 1;
    },
    async erase() {
      await ok(alice.erase('main'));
      model.generation += 1;
      model.removedSeq = model.erasedSeq = model.events.length;
    },
  };
  async function check() {
    const seqsOf = (events) => events.map(({ seq }) => seq);
    const current = model.events.filter(({ generation }) => generation === model.generation);
    const all = model.expected(seqsOf(model.events));
    expect(await readAll(alice, 'all')).toEqual(all);
    expect(await readAll(alice, 'current')).toEqual(model.expected(seqsOf(current)));
    expect((await ok(alice.view('main'))).availability).toBe(all.availability);
  }

  for (const queue = [...steps]; queue.length > 0;) {
    await without('sweep', timed.stack, async () => {
      for (let next = queue.shift(); next && next.do !== 'sweep'; next = queue.shift()) {
        await actions[next.do](next);
        await check();
      }
    });
    await timed.swept();
    model.removedSeq = model.goneSeq;
    await check();
  }
}

it('accounts for every seq, as returned or as missing, after any appends, policies, sweeps and erasures', async () => {
  const runs = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 5), endOnFailure: true };
  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 25, maxLength: 25 }), play), runs);
}, 600_000);
