import { eventually } from '../../support';
import { ok, refusal, sessionPath, Tenant, type User } from '../../support/api';
import { placeHold } from '../retention/shorthand';
import { numbers, useTwoCopies } from './copies';

const { timed, tenant } = useTwoCopies(['ingest', 'retention']);
const child = (user: User, ref: string, parent?: string) => user.append(ref, [ref], { create: { parent } });
const refs = (user: User, query = {}) =>
  eventually(async () => {
    const { sessions, stale } = await ok(user.list({ limit: 500, ...query }));
    return !stale && sessions.map(({ ref }) => ref).sort();
  });

async function family(parents: Record<string, string | undefined>) {
  const made = await tenant();
  for (const [ref, parent] of Object.entries(parents)) await ok(child(made.alice, ref, parent));
  return made;
}

it('gives a parent by any request that creates, and lists by it', async () => {
  const { alice } = await family({ root: undefined, a: 'root', 'a/1': 'a' });
  await ok(alice.put(sessionPath('b'), { parent: 'root' }));
  await ok(alice.post(sessionPath('c', '/lease'), { holder: 'runner', create: { parent: 'root' } }));
  expect((await ok(alice.view('a/1'))).parent).toBe('a');
  expect([await refs(alice, { parent: 'root' }), await refs(alice, { roots: true })]).toEqual([
    ['a', 'b', 'c'],
    ['root'],
  ]);
});

it('never changes a parent', async () => {
  const { alice } = await family({ root: undefined, other: undefined, a: 'root' });
  await ok(child(alice, 'a', 'other'));
  await ok(alice.put(sessionPath('a'), { title: 'A' }));
  expect((await alice.put(sessionPath('a'), { parent: 'other' })).status).toBe(400);
  expect((await alice.patch(sessionPath('a'), { parent: 'other' })).status).toBe(400);
  expect((await ok(alice.view('a'))).parent).toBe('root');
});

it("refuses a parent that is missing, erased, itself or someone else's, and creates nothing", async () => {
  const { alice, name } = await family({ erased: undefined });
  await ok(alice.erase('erased'));
  await ok(child(await new Tenant(timed.stack, name).user('bob', 'write', 1e9), 'bobs'));
  for (const parent of ['missing', 'erased', 'new', 'bobs'])
    expect((await refusal(child(alice, 'new', parent))).code).toBe('NOT_FOUND');
  expect(await refs(alice)).toEqual([]);
});

it('erases descendants only with cascade, past one that is on hold, and audits each', async () => {
  const { alice, admin } = await family({ root: undefined, held: 'root', below: 'held', a: 'root', other: undefined });
  await ok(placeHold(admin, 'held'));
  expect(await ok(alice.erase('root'))).toEqual({ erasure: 'pending' });
  expect(await alice.data('a')).toEqual(['a']);

  expect(await ok(alice.erase('root', { cascade: true }))).toEqual({ erasure: 'pending', erased: 2, held: 1 });
  const left = await Promise.all(['root', 'held', 'below', 'a', 'other'].map((ref) => alice.data(ref)));
  expect(left.flat()).toEqual(['held', 'other']);
  await eventually(async () => {
    const { entries } = await ok(admin.get('/v1/admin/audit', { action: 'session.erase' }));
    const done = entries.filter(({ outcome }) => outcome === 'ok').map(({ ref }) => ref);
    expect(done.sort()).toEqual(['a', 'below', 'root', 'root']);
  });
});

it('erases nothing if the root is on hold', async () => {
  const { alice, admin } = await family({ root: undefined, a: 'root' });
  await ok(placeHold(admin, 'root'));
  expect((await refusal(alice.erase('root', { cascade: true }))).code).toBe('ON_HOLD');
  expect(await alice.data('a')).toEqual(['a']);
});

it('does not take the children of an earlier session of the same ref', async () => {
  const { alice } = await family({ root: undefined, orphan: 'root' });
  await ok(alice.erase('root', { forget: true }));
  await ok(child(alice, 'root'));
  expect(await ok(alice.erase('root', { cascade: true }))).toMatchObject({ erased: 0 });
  expect(await alice.data('orphan')).toEqual(['orphan']);
});

it.each([true, false])('lets no child that is created meanwhile survive, with forget=%s', async (forget) => {
  const { alice, elsewhere } = await family({ root: undefined, a: 'root', b: 'a' });
  const tried = [];
  /** Each new session is the child of the last, so the family grows ahead of the cascade for as long as it may. */
  async function breed(user: User, parent: string, line: number) {
    for (const count of numbers(0, 12)) {
      tried.push(`${line}.${count}`);
      const { status } = await child(user, `${line}.${count}`, line % 2 && count ? `${line}.${count - 1}` : parent);
      if (status !== 200) return expect(status).toBe(404);
    }
  }
  const breeding = ['root', 'a', 'b', 'b'].map((parent, line) => breed(line < 2 ? alice : elsewhere, parent, line));
  await eventually(() => tried.length > 8, { everyMs: 1 });
  await Promise.all([ok(elsewhere.erase('root', { cascade: true, forget })), ...breeding]);
  expect((await Promise.all(tried.map((ref) => alice.data(ref)))).flat()).toEqual([]);
});
