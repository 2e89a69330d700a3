import { notices } from '#broker';
import { eventually, type Stack, startStack } from '../../support';
import { ok, refusal, sql, Tenant, type User } from '../../support/api';
import { withNats } from '../../support/stored';
import { naming, upload } from './shorthand';

/** One look at first, and then one every 250 ms for 3 s. */
const TRIES_OF_A_WAIT = 14;

// Of its own, so that no sweep hurries the projector too.
let stack: Stack;
beforeAll(async () => void (stack = await startStack()), 300_000);
afterAll(() => stack?.stop());

const setMending = (mending: boolean) => sql(stack, 'UPDATE checkpoints SET missed_through = $1', [Number(mending)]);

interface Mend {
  alice: User;
  append(): ReturnType<User['append']>;
  /** How often the projector has been hurried. */
  tries: number;
}

/** Meanwhile another tenant keeps the projector busy. */
async function duringMend(work: (mend: Mend) => Promise<void>): Promise<void> {
  const [alice, neighbour] = [await new Tenant(stack).user(), await new Tenant(stack).user()];
  for (const user of [alice, neighbour]) await ok(user.append('main', ['first']));
  const { id } = await ok(upload(alice, 'patient'));
  const mend = { alice, append: () => alice.append('main', [naming(id)]), tries: 0 };
  let over = false;
  const keepBusy = async () => {
    while (!over) await ok(neighbour.append('main', ['more']));
  };

  await setMending(true);
  await withNats(stack, async (nats) => {
    nats.subscribe(notices.awaited(0), { callback: () => void (mend.tries += 1) });
    await nats.flush();
    await Promise.all([work(mend).finally(() => (over = true)), keepBusy()]);
  }).finally(() => setMending(false));
}

const expectRefusal = async ({ append }: Mend) =>
  expect(await refusal(append())).toMatchObject({ status: 503, detail: expect.stringMatching(/^Blobs need Postgres/) });

it('stores an append that names a blob once a short mend has ended', () =>
  duringMend(async (mend) => {
    const waiting = mend.append();
    await eventually(() => mend.tries >= 3);
    await setMending(false);
    expect((await waiting).body).toMatchObject({ first_seq: 2 });
  }));

it('refuses it during a long mend, after one wait at a pace of its own', () =>
  duringMend(async (mend) => {
    await expectRefusal(mend);
    expect(mend.tries).toBeLessThan(1.5 * TRIES_OF_A_WAIT);
  }));

it('has joined appends wait together, and stores the one that names no blob', () =>
  duringMend(async (mend) => {
    const refusals = Array.from({ length: 8 }, () => expectRefusal(mend));
    await Promise.all([...refusals, ok(mend.alice.append('main', ['plain']))]);
    expect(mend.tries).toBeLessThanOrEqual(3 * TRIES_OF_A_WAIT);
  }));
