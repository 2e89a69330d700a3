import type { ClientBase } from 'pg';
import { MINUTE_MS } from '#domain';
import type { Batch, SessionChanges } from './batch';

const DROP_NAMES = `
  DELETE FROM blob_names n USING unnest($1::text[], $2::bigint[]) AS given(session_hash, through_seq)
  WHERE n.session_hash = ANY($1) AND n.session_hash = given.session_hash AND n.seq <= given.through_seq`;

// Only an upload that was claimed, since after a rebuild an old event may name the id of a new upload.
const ADD_NAMES = `
  WITH given AS (SELECT * FROM unnest($3::text[], $4::bigint[]) AS given(id, seq)), named AS (
    INSERT INTO blob_names SELECT $1, id, seq, $2 FROM given WHERE seq > $5 ON CONFLICT DO NOTHING
  )
  UPDATE blobs SET fresh = false, claimed_until = NULL, due_at = CASE WHEN NOT fresh THEN due_at END
  WHERE session_hash = $1 AND id = ANY($3) AND claimed_until IS NOT NULL`;

const SPEND = 'UPDATE blobs b SET fresh = false, claimed_until = NULL';

const REDACT_NAMES = `
  WITH redacted AS (DELETE FROM blob_names WHERE session_hash = $1 AND seq = ANY($2) RETURNING id)
  ${SPEND} WHERE session_hash = $1 AND id IN (SELECT id FROM redacted) AND begun_at <= $3`;

// An older Postgres has uploads as waiting that have been named and redacted since, and nothing says which.
const SPEND_EARLIER = `${SPEND}, due_at = 0 WHERE session_hash = $1 AND fresh AND begun_at <= $2`;
/** An upload and the commit that names it may have their times from different clocks. */
const SKEW_MS = MINUTE_MS;

const ERASE_UPLOADS = `
  ${SPEND} FROM unnest($1::text[], $2::bigint[]) AS given(session_hash, at)
  WHERE b.session_hash = ANY($1) AND b.session_hash = given.session_hash AND b.begun_at <= given.at`;

const removedThrough = ({ chain }: SessionChanges) => chain.session?.attributes.removed.throughSeq ?? 0;

export const namingOf = (batch: Batch) => [...batch.sessions.values()].filter(({ blobNames }) => blobNames.length > 0);

/** Keeps the names of the retained events, and ends the wait of each upload that has been named or erased. */
export async function storeBlobRows(client: ClientBase, batch: Batch): Promise<void> {
  const dropping = [...batch.sessions].filter(([, { dropBefore }]) => dropBefore > 0);
  if (dropping.length > 0) {
    const bounds = dropping.map(([, each]) =>
      each.dropBefore === Infinity ? Number.MAX_SAFE_INTEGER : removedThrough(each),
    );
    await client.query(DROP_NAMES, [dropping.map(([sessionHash]) => sessionHash), bounds]);
  }

  for (const [sessionHash, changes] of batch.sessions) {
    const { address, blobNames, redactions, missedNamesAtMs } = changes;
    if (blobNames.length > 0) {
      const [ids, seqs] = [blobNames.map(({ id }) => id), blobNames.map(({ seq }) => seq)];
      await client.query(ADD_NAMES, [sessionHash, address.ownerHash, ids, seqs, removedThrough(changes)]);
    }
    if (missedNamesAtMs) await client.query(SPEND_EARLIER, [sessionHash, missedNamesAtMs + SKEW_MS]);
    for (const { seqs, atMs } of redactions) await client.query(REDACT_NAMES, [sessionHash, seqs, atMs]);
  }

  const erasures = batch.deletions.filter(({ kind }) => kind === 'erased' || kind === 'forgotten');
  if (erasures.length > 0)
    await client.query(ERASE_UPLOADS, [erasures.map((each) => each.session_hash), erasures.map(({ at }) => at)]);
}
