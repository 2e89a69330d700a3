import { isDeepStrictEqual } from 'node:util';
import { ownerAddress, type SessionAddress, sessionHashOf } from '#domain';
import { Commit, decodeAttributes, type DivergenceKind, emptyChain, isIntact } from '#log';
import {
  attributeColumns,
  Batch,
  type BlobNameRow,
  chainOf,
  type CheckpointRow,
  checkpointsOf,
  type CommitRow,
  counterColumns,
  type Database,
  type GenerationRow,
  lastMessageColumns,
  lastMessageIn,
  type LeaseRow,
  type Projector,
  type Queries,
  type SessionRow,
  tagsOf,
} from '#projections';
import { place, type Placed, type StoredSession } from './copies';

const PAGE_BYTES = 4 * 1024 * 1024;

const PAGE = `
  SELECT * FROM (
    SELECT *, sum(octet_length(bytes)) OVER (ORDER BY last_seq, commit) - octet_length(bytes) AS bytes_before FROM (
      SELECT * FROM commits WHERE session_hash = $1 AND (last_seq, commit) > ($2, $3) ORDER BY last_seq, commit LIMIT 500
    ) candidates
  ) counted WHERE bytes_before < ${PAGE_BYTES} ORDER BY last_seq, commit`;

const SUMMARY = `
  SELECT (SELECT to_json(c) FROM checkpoints c WHERE shard = $2) AS checkpoint,
    (SELECT kind FROM divergences WHERE session_hash = $1) AS divergence,
    EXISTS (SELECT FROM disposals WHERE session_hash = $1) AS "hasDeletion",
    (SELECT coalesce(max(position), 0) FROM disposals WHERE session_hash = $1 AND kind = 'forgotten') AS "forgottenAt",
    (SELECT to_json(s) FROM sessions s WHERE session_hash = $1) AS row,
    (SELECT json_agg(g ORDER BY generation) FROM generations g WHERE session_hash = $1) AS generations,
    (SELECT json_agg(l ORDER BY epoch) FROM leases l WHERE session_hash = $1) AS leases,
    (SELECT json_agg(n ORDER BY seq, id) FROM blob_names n WHERE session_hash = $1) AS blob_names`;

interface Summary {
  checkpoint: CheckpointRow | null;
  divergence: DivergenceKind | null;
  hasDeletion: boolean;
  forgottenAt: number;
  row: SessionRow | null;
  generations: GenerationRow[] | null;
  leases: LeaseRow[] | null;
  blob_names: BlobNameRow[] | null;
}

/**
 * `queries` must all see one moment. `watermark` is the shard's, read before. A projection behind it has missed removals,
 * noticed or not.
 */
export async function readStored(
  queries: Queries,
  pluggedIn: readonly Projector[],
  shard: number,
  address: SessionAddress,
  watermark: number,
): Promise<StoredSession> {
  const [summary] = await queries.query<[Summary]>(SUMMARY, [address.sessionHash, shard]);
  const { checkpoint, divergence, hasDeletion, forgottenAt } = summary;
  // Setting a session aside clears `whole`, which is no edit.
  const row = summary.row && divergence ? { ...summary.row, whole: isIntact(chainOf(summary.row)) } : summary.row;
  const folded = await fold(queries, shard, address);
  const edit =
    folded.edit ??
    editOfSession(row, folded, shard) ??
    (['generations', 'leases', 'blob_names'] as const)
      .filter((table) => !isDeepStrictEqual(summary[table] ?? [], folded[table]))
      .map((table) => `its rows in ${table} do not match its commits`)[0] ??
    (await editOfPluggedIn(
      queries,
      pluggedIn,
      shard,
      address,
      Math.max(row?.position ?? 0, forgottenAt),
      folded.decoded,
    ));
  const { position = 0, log_kept_through = null, missed_through = 0 } = checkpoint ?? {};
  return {
    ...{ checkpoint: position, divergence, commits: folded.commits, edit, hasDeletion, forgottenAt },
    row: row && { commit: row.commit, intact: row.whole, attributes: decodeAttributes(row.profile) },
    logKeptThrough: log_kept_through,
    missedThrough: Math.max(missed_through, position < watermark ? watermark : 0),
  };
}

/** A projector is judged only once it has come as far as `end`, where the session's rows do. */
async function editOfPluggedIn(
  queries: Queries,
  pluggedIn: readonly Projector[],
  shard: number,
  address: SessionAddress,
  end: number,
  decoded: readonly Commit[] | null,
): Promise<string | undefined> {
  async function* commits() {
    if (decoded) return yield* decoded;
    for await (const { bytes } of commitRows(queries, address.sessionHash)) yield Commit.decode(bytes);
  }
  for (const projector of pluggedIn) {
    const select = `SELECT FROM ${checkpointsOf(projector)} WHERE shard = $1 AND position >= $2`;
    const isThere = (await queries.query<unknown[]>(select, [shard, end])).length > 0;
    if (isThere && !(await projector.matches(queries, address, commits())))
      return `its rows of ${projector.name} do not match its commits`;
  }
  return undefined;
}

/** The bytes of the session's rows, from this commit on. */
export async function* storedBytes({ dataSource }: Database, { sessionHash }: SessionAddress, from: Placed) {
  for await (const { bytes } of commitRows(dataSource.manager, sessionHash, [from.lastSeq, from.commit - 1]))
    yield bytes;
}

async function* commitRows(
  queries: Queries,
  sessionHash: string,
  after = [Number.MIN_SAFE_INTEGER, 0],
): AsyncGenerator<CommitRow> {
  for (;;) {
    const rows = await queries.query<CommitRow[]>(PAGE, [sessionHash, ...after]);
    const last = rows.at(-1);
    if (!last) return;
    after = [last.last_seq, last.commit];
    yield* rows;
  }
}

/** Projects the stored bytes again, with the projector's own fold. */
async function fold(queries: Queries, shard: number, address: SessionAddress) {
  const folded = {
    chain: emptyChain(),
    commits: [] as Placed[],
    /** Null once they are too many to keep. */
    decoded: [] as Commit[] | null,
    generations: [] as GenerationRow[],
    leases: [] as LeaseRow[],
    blob_names: [] as BlobNameRow[],
    bytes: 0,
    lastWithMessage: undefined as Commit | undefined,
    edit: undefined as string | undefined,
  };
  for await (const row of commitRows(queries, address.sessionHash)) {
    const batch = new Batch(shard);
    batch.add({ position: row.position, subject: '', bytes: row.bytes }, address, folded);
    const changes = batch.sessions.get(address.sessionHash);
    const commit = changes?.added[0]?.commit ?? Commit.tryDecode(row.bytes);
    folded.chain = changes?.chain ?? folded.chain;
    folded.bytes += row.bytes.length;
    if (!commit) {
      folded.edit ??= `the bytes of commit ${row.commit} do not match their hash`;
      continue;
    }
    if (!changes) folded.edit ??= 'rows in commits are missing';
    const column = differingColumn(row, commitColumns(commit, address));
    if (column) folded.edit ??= `commits.${column} of commit ${commit.counters.commit} does not match its bytes`;
    if (commit.eventSpans().some((span) => commit.label(span).type === 'message')) folded.lastWithMessage = commit;
    if (folded.bytes > PAGE_BYTES) folded.decoded = null;
    folded.decoded?.push(commit);
    folded.commits.push(place(commit, row.position, folded.commits.at(-1)));
    const { generations, leases } = batch.endings();
    folded.generations.push(...generations);
    folded.leases.push(...leases);
    folded.blob_names.push(...blobNameRows(commit, address));
  }
  return folded;
}

/** In the order of `SUMMARY`. An event may name a blob twice. */
function blobNameRows(commit: Commit, { sessionHash, ownerHash }: SessionAddress): BlobNameRow[] {
  const names = new Map(commit.blobNames().map((name) => [name.id + name.seq, name]));
  return [...names.values()]
    .sort((a, b) => a.seq - b.seq || (a.id < b.id ? -1 : 1))
    .map((name) => ({ session_hash: sessionHash, ...name, owner_hash: ownerHash }));
}

function commitColumns(commit: Commit, { ownerHash }: SessionAddress): Partial<CommitRow> {
  const { counters, receiptBytes } = commit;
  return {
    owner_hash: ownerHash,
    last_seq: counters.lastSeq,
    commit: counters.commit,
    at: counters.atMs,
    mark: counters.nonce,
    generation: counters.generation,
    events: commit.eventCount,
    tags: tagsOf(commit),
    receipts: receiptBytes.length > 0 ? receiptBytes : null,
  };
}

function editOfSession(
  row: SessionRow | null,
  { chain, bytes, lastWithMessage }: Awaited<ReturnType<typeof fold>>,
  shard: number,
) {
  if (!row) return chain.commit > 0 ? 'its row in sessions is missing' : undefined;
  if (!chain.session || !isIntact(chain)) return 'rows in commits are missing';
  const { attributes } = chain.session;
  const { tenantHash, ownerHash } = ownerAddress(attributes.tenant, attributes.principal);
  const column = differingColumn(row, {
    ...{ session_hash: sessionHashOf(attributes), tenant_hash: tenantHash, owner_hash: ownerHash, shard, bytes },
    ...{ position: chain.position, hash: chain.hash, commit: chain.commit, current: true, whole: true },
    ...attributeColumns(attributes),
    ...counterColumns(chain.session),
    ...lastMessageColumns(lastWithMessage && lastMessageIn(lastWithMessage), attributes),
  });
  const edited = column ?? (isIntact(chainOf(row)) ? undefined : 'broken_through');
  return edited && `sessions.${edited} does not match its commits`;
}

function differingColumn<Row extends object>(row: Row, expected: Partial<Row>): string | undefined {
  for (const column in expected) if (!isDeepStrictEqual(row[column], expected[column])) return column;
  return undefined;
}
