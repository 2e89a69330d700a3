import { Client } from 'pg';
import { sessionHashOf } from '#domain';
import { likelyQuery } from '../../../apps/replay/src/collect-events';
import { withOneLookupEach } from '../../../libs/projections/src/projector/removals';
import { commitsIn, ProjectedHistory } from '../../../libs/projections/src/reads/projected-history';
import { startStack, type PrivateStack } from '../../support';
import { append } from '../operations/http';

let stack: PrivateStack;
let client: Client;
beforeAll(async () => {
  stack = await startStack();
  client = new Client(stack.databaseUrl);
  await client.connect();
});
afterAll(() => client.end().finally(() => stack.stop()));

it("looks at no more than a session's last 200,000 events for a filter's first page backwards", async () => {
  for (const n of [1, 2, 3]) await append(stack, 'long', [n], { durability: 'projected' });
  const hash = sessionHashOf({ tenant: 'local', principal: 'me', ref: 'long' });
  const guess = likelyQuery(null, { order: 'desc', filter: {} as never, limit: 10, mostBytes: 1_000_000 });
  const foundIfLastIs = async (seq: number) => {
    await client.query('BEGIN');
    await client.query('UPDATE commits SET last_seq = $2 WHERE session_hash = $1 AND last_seq = 3', [hash, seq]);
    const { rowCount } = await client.query(commitsIn(hash, guess));
    await client.query('ROLLBACK');
    return rowCount;
  };
  expect([await foundIfLastIs(200_000), await foundIfLastIs(200_001), await foundIfLastIs(300_000)]).toEqual([3, 2, 1]);
});

it('asks again after a guess that found nothing only if that did not look far enough', async () => {
  await append(stack, 'short', [1], { durability: 'projected' });
  const hash = sessionHashOf({ tenant: 'local', principal: 'me', ref: 'short' });
  const query = { ...likelyQuery(null, { order: 'asc', filter: null, limit: 10, mostBytes: 1_000_000 }), toSeq: 1 };
  const afterGuessThrough = (toSeq: number) =>
    new ProjectedHistory({ client } as never, hash, 1, {
      place: null,
      query: { ...query, toSeq },
      commits: [],
    }).commits(query);
  expect([await afterGuessThrough(1), await afterGuessThrough(0)]).toEqual([[], [expect.any(Buffer)]]);
});

it("takes the planner's methods from a removal alone, and not from the rest of its transaction", async () => {
  const disabled = `SELECT name FROM pg_settings WHERE name LIKE 'enable%' AND setting <> reset_val`;
  await client.query('BEGIN');
  expect(await withOneLookupEach(client, disabled, [])).toContainEqual({ name: 'enable_hashjoin' });
  expect((await client.query(disabled)).rows).toEqual([]);
  await client.query('ROLLBACK');
});
