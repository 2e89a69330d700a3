import fc from 'fast-check';
import { startStack, type PrivateStack } from '../../support';
import { ok, pauseProjector, refusal, sessionPath, sql, Tenant, type User } from '../../support/api';

let stack: PrivateStack;
let alice: User;
beforeAll(async () => (alice = await new Tenant((stack = await startStack())).user()));
afterAll(() => stack.stop());

const projectAll = () => ok(alice.append('barrier', ['a'], { durability: 'projected' }));

describe('while the projector is paused', () => {
  it('reads see every append, and the list says that it is stale', async () => {
    await ok(alice.append('old', ['a'], { durability: 'projected' }));
    const resume = await pauseProjector(stack);
    await ok(alice.append('old', ['b']));
    await ok(alice.append('new', ['c']));

    expect([await alice.data('old'), await alice.data('new')]).toEqual([['a', 'b'], ['c']]);
    expect((await ok(alice.view('old'))).last_seq).toBe(2);
    expect((await (await alice.tail('new')).until('event')).data).toBe('c');
    expect(await ok(alice.list())).toMatchObject({ stale: true, sessions: [{ ref: 'old', last_seq: 1 }] });
    await resume();
  });

  it("a list does not wait for other principals' or tenants' writes", async () => {
    const [tenant, other] = [new Tenant(stack), new Tenant(stack)];
    const [bob, carol] = [await tenant.user('bob'), await tenant.user('carol')];
    const admins = [await tenant.admin(), await other.admin()];
    await ok(carol.append('main', ['a'], { durability: 'projected' }));
    const resume = await pauseProjector(stack);
    await ok(bob.append('main', ['a']));

    const lists = [carol.list(), bob.list(), ...admins.map((admin) => admin.get('/v1/admin/sessions'))];
    expect((await Promise.all(lists.map(ok))).map(({ stale }) => stale)).toEqual([false, true, true, false]);
    await resume();
  });

  it('an append with durability `projected` is not answered until Postgres has it', async () => {
    const resume = await pauseProjector(stack);
    const tail = await alice.tail('durable');
    let answered = false;
    const append = ok(alice.append('durable', ['a'], { durability: 'projected' })).then(() => (answered = true));
    await tail.until('event');
    await ok(alice.append('durable', ['b']));
    expect(answered).toBe(false);

    await resume();
    await append;
    expect(await sql(stack, "SELECT FROM sessions WHERE ref = 'durable' AND last_seq > 0")).toHaveLength(1);
  });

  it("an admin is never told that a principal's data is gone, nor given half an export", async () => {
    const tenant = new Tenant(stack);
    const [bob, admin] = [await tenant.user('bob'), await tenant.admin()];
    const resume = await pauseProjector(stack);
    await ok(bob.append('main', ['a']));

    const answers = ['', '/export'].map((rest) => refusal(admin.get(`/v1/admin/principals/bob${rest}`)));
    expect(await ok(admin.get('/v1/admin/stats'))).toMatchObject({ stale: true, projection: { lag: 1 } });
    expect(await Promise.all(answers)).toMatchObject([{ status: 503 }, { status: 503 }]);
    expect(await ok(admin.delete('/v1/admin/principals/bob'))).toEqual({ erased: 1, held: 0 });
    await resume();
  });
});

const TYPES = ['message', 'tool', 'delta'];
const IDS = ['x', 'y', 'z'];
const optional = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 2 });
const event = fc.record({ type: fc.constantFrom(...TYPES), id: optional(fc.constantFrom(...IDS)) });
const steps = fc.array(
  fc.oneof(
    { weight: 12, arbitrary: fc.array(event, { minLength: 1, maxLength: 6 }) },
    { weight: 4, arbitrary: fc.constantFrom('reset', 'settings') },
    { weight: 1, arbitrary: fc.constant('erase') },
  ),
  { maxLength: 9, size: 'max' },
);
const question = fc.record({
  route: fc.constantFrom('events', 'messages'),
  order: fc.constantFrom('asc', 'desc'),
  limit: fc.constantFrom(1, 2, 3, 7, 500),
  generation: optional(fc.oneof(fc.constantFrom('all', 'current'), fc.nat())),
  from: optional(fc.nat()),
  type: optional(fc.subarray(TYPES, { minLength: 1 })),
  id: optional(fc.subarray(IDS, { minLength: 1 })),
});

/** One session as a plain list. */
class Model {
  events = [];
  generation = 1;
  erasedThrough = 0;
  vacant = false;

  constructor(readonly ref: string) {}

  async apply(step) {
    const erasedAgain = step === 'erase' && this.vacant;
    if (step !== 'reset') this.vacant = step === 'erase';
    if (erasedAgain) return ok(alice.erase(this.ref));
    if (step === 'settings') return ok(alice.put(sessionPath(this.ref), { reset: { mode: 'none' } }));
    if (step === 'erase') this.erasedThrough = this.events.length;
    if (typeof step === 'string') return ok(alice[step](this.ref)).then(() => this.generation++);
    const batch = step.map((fields, index) => ({ ...fields, data: this.events.length + index + 1 }));
    this.events.push(...batch.map((fields) => ({ ...fields, seq: fields.data, generation: this.generation })));
    await ok(alice.append(this.ref, batch));
  }

  async check({ route, order, limit, type, id, from, generation: pick }) {
    const retained = this.events.slice(this.erasedThrough);
    const from_seq = from === undefined ? undefined : retained[from % retained.length]?.seq;
    const asked = typeof pick === 'number' ? (pick % this.generation) + 1 : pick;
    const generation = asked ?? (route === 'messages' || from_seq ? 'all' : 'current');
    const number = generation === 'current' ? this.generation : generation;
    const span = this.events.filter((each) => number === 'all' || each.generation === number);
    const gone = span.filter(({ seq }) => seq <= this.erasedThrough).length;
    const expected = span
      .slice(gone)
      .filter(({ seq }) => !from_seq || (order === 'asc' ? seq >= from_seq : seq <= from_seq))
      .filter((each) => route === 'events' || each.type === 'message')
      .filter((each) => (type?.includes(each.type) ?? true) && (id?.includes(each.id) ?? true));
    if (order === 'desc') expected.reverse();

    const path = sessionPath(this.ref, `/${route}`);
    let query: object = { order, limit, type, id, generation: asked, from_seq };
    // The one case in which a start at a retained event meets a gap: backwards, into a generation that is gone.
    if (route === 'events' && order === 'desc' && from_seq && gone > 0 && gone === span.length) {
      return expect((await refusal(alice.get(path, query))).code).toBe('DATA_LOSS');
    }
    const availability = gone === 0 ? 'retained' : gone < span.length ? 'partial' : 'aged_out';
    do {
      const page = await ok(alice.get(path, query));
      expect(page[route].map(({ cursor, at, ...rest }) => rest)).toEqual(expected.splice(0, limit));
      expect(page).toMatchObject({ availability, generation: this.generation, has_more: expected.length > 0 });
      query = { order, limit, type, id, generation, after: page.next_cursor };
    } while (expected.length > 0);
  }
}

it('pages as a plain list would, whatever part of the session is projected', async () => {
  let sessions = 0;
  const questions = fc.array(question, { minLength: 8, maxLength: 8 });
  const property = fc.asyncProperty(steps, steps, questions, async (projected, unprojected, asked) => {
    const model = new Model(`session-${++sessions}`);
    for (const step of ['settings', ...projected]) await model.apply(step);
    await projectAll();

    const resume = await pauseProjector(stack);
    try {
      for (const step of unprojected) await model.apply(step);
      await Promise.all(asked.map((each) => model.check(each)));
    } finally {
      await resume();
    }
    await projectAll();
    await Promise.all(asked.map((each) => model.check(each)));
  });
  await fc.assert(property, { seed: 5, numRuns: 20, endOnFailure: true });
}, 180_000);
