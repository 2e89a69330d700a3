import type { ClientBase } from 'pg';
import type { LoggedCommit } from './projector';

/** A prune, an erasure or a tombstone, as a row for `REMOVALS`. */
export interface Removal {
  readonly session_hash: string;
  /** It reaches only rows from before here. A mend may have stored later ones already. */
  readonly position: number;
  readonly at: number;
  readonly kind: 'pruned' | 'erased' | 'forgotten';
  readonly first_commit: number;
  readonly through_seq: number;
}

/** SQL for the removals `r` that the first parameter has as JSON. */
export const REMOVALS = `
  json_to_recordset($1) AS r(session_hash text, position bigint, at bigint, kind text, first_commit bigint, through_seq bigint)`;

const setMethods = (value: 'off' | 'DEFAULT') =>
  ['hashjoin', 'mergejoin', 'seqscan', 'bitmapscan'].map((method) => `SET LOCAL enable_${method} = ${value};`).join('');

/**
 * Inside the caller's transaction. Postgres cannot tell how few rows a removal reaches. It would read a whole table for
 * a batch of them, or a whole index of positions for each.
 */
export async function withOneLookupEach<Row extends object>(
  client: ClientBase,
  statement: string,
  values: unknown[],
): Promise<Row[]> {
  await client.query(`${setMethods('off')} SET LOCAL jit = off`);
  const { rows } = await client.query<Row>(statement, values);
  // Without these methods, the transaction's later joins would compare each session of a batch with every other.
  await client.query(setMethods('DEFAULT'));
  return rows;
}

/** Runs a statement that joins `REMOVALS` to a table, inside the caller's transaction. */
export async function applyRemovals(
  client: ClientBase,
  commits: readonly LoggedCommit[],
  statement: string,
  ...values: unknown[]
): Promise<void> {
  const removals = removalsIn(commits);
  if (removals.length > 0) await withOneLookupEach(client, statement, [JSON.stringify(removals), ...values]);
}

function removalsIn(commits: readonly LoggedCommit[]): Removal[] {
  const all = { firstCommit: Number.MAX_SAFE_INTEGER, throughSeq: Number.MAX_SAFE_INTEGER };
  return commits.flatMap(({ address, position, commit: { facts, attributes, counters } }) =>
    facts.flatMap(({ fact: kind }) => {
      if (kind !== 'pruned' && kind !== 'erased' && kind !== 'forgotten') return [];
      const { firstCommit: first_commit, throughSeq: through_seq } = attributes?.removed ?? all;
      return { session_hash: address.sessionHash, position, at: counters.atMs, kind, first_commit, through_seq };
    }),
  );
}
