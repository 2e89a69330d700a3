import { isDeepStrictEqual } from 'node:util';
import type { EntityManager } from 'typeorm';
import { ownerAddress, type Profile, type SessionAddress, sessionHashOf } from '#domain';
import { type Chain, type Commit, emptyChain, isWhole } from '#log';
import type { Database } from '../database';
import { Batch } from '../projector/batch';
import type { CommitRow, GenerationRow, LeaseRow, SessionRow } from '../schema/entities';
import { chainOf, profileColumns, progressColumns } from '../session-row';
import { tagsOf } from '../tags';
import type { Placements } from './logged-session';

/** What Postgres has of one session at one moment. All but `row` is derived from the commits' own bytes. */
export interface StoredSession {
  readonly checkpoint: number;
  readonly row: SessionRow | undefined;
  readonly chain: Chain;
  readonly commits: Placements;
  readonly profile: Profile | null;
  readonly undecodable: number;
  /** The first thing in the tables that those bytes do not bear out. */
  readonly edit: string | undefined;
  /** When the session was last forgotten, for as long as the disposal of its bytes is on record. */
  readonly forgottenAtMs: number | null;
}

const PAGE = `
  SELECT * FROM (
    SELECT *, sum(octet_length(bytes)) OVER (ORDER BY last_seq, commit) - octet_length(bytes) AS bytes_before FROM (
      SELECT * FROM commits WHERE session_hash = $1 AND (last_seq, commit) > ($2, $3) ORDER BY last_seq, commit LIMIT 500
    ) candidates
  ) counted WHERE bytes_before < 4194304 ORDER BY last_seq, commit`;

const SUMMARY = `
  SELECT (SELECT position FROM checkpoints WHERE shard = $2) AS checkpoint,
    (SELECT max(at) FROM disposals WHERE session_hash = $1 AND kind = 'forgotten') AS "forgottenAtMs",
    (SELECT to_json(s) FROM sessions s WHERE session_hash = $1) AS row,
    (SELECT json_agg(g ORDER BY generation) FROM generations g WHERE session_hash = $1) AS generations,
    (SELECT json_agg(l ORDER BY epoch) FROM leases l WHERE session_hash = $1) AS leases`;

interface Summary {
  checkpoint: number | null;
  forgottenAtMs: number | null;
  row: SessionRow | null;
  generations: GenerationRow[] | null;
  leases: LeaseRow[] | null;
}

export async function* commitPages(manager: EntityManager, sessionHash: string): AsyncGenerator<CommitRow[]> {
  for (let after = [Number.MIN_SAFE_INTEGER, 0]; ;) {
    const rows = await manager.query<CommitRow[]>(PAGE, [sessionHash, ...after]);
    const last = rows.at(-1);
    if (!last) return;
    after = [last.last_seq, last.commit];
    yield rows;
  }
}

export function readStored(database: Database, shard: number, address: SessionAddress): Promise<StoredSession> {
  return database.dataSource.transaction('REPEATABLE READ', async (manager) => {
    const [summary] = await manager.query<[Summary]>(SUMMARY, [address.sessionHash, shard]);
    const folded = await fold(manager, shard, address);
    const row = summary.row ?? undefined;
    const edit =
      folded.edit ??
      editOfSession(row, folded, shard) ??
      (['generations', 'leases'] as const)
        .filter((table) => !isDeepStrictEqual(summary[table] ?? [], folded[table]))
        .map((table) => `its rows in ${table} do not match its commits`)[0];
    return { ...folded, row, edit, checkpoint: summary.checkpoint ?? 0, forgottenAtMs: summary.forgottenAtMs };
  });
}

/** Projects the stored bytes again, with the projector's own fold. */
async function fold(manager: EntityManager, shard: number, address: SessionAddress) {
  const folded = {
    chain: emptyChain(),
    commits: new Map() as Placements,
    profile: null as Profile | null,
    generations: [] as GenerationRow[],
    leases: [] as LeaseRow[],
    bytes: 0,
    undecodable: 0,
    edit: undefined as string | undefined,
  };
  for await (const rows of commitPages(manager, address.sessionHash)) {
    for (const row of rows) {
      const batch = new Batch(shard);
      batch.add({ position: row.position, subject: '', bytes: row.bytes }, address, folded);
      const changes = batch.sessions.get(address.sessionHash);
      const commit = changes?.added[0]?.commit;
      folded.chain = changes?.chain ?? folded.chain;
      folded.bytes += row.bytes.length;
      if (!commit) {
        folded.undecodable += 1;
        folded.edit ??= `the bytes of commit ${row.commit} do not match their hash`;
        continue;
      }
      const column = differingColumn(row, commitColumns(commit, address));
      if (column) folded.edit ??= `commits.${column} of commit ${commit.progress.commit} does not match its bytes`;
      folded.commits.set(commit.hash, { commit: commit.progress.commit, position: row.position });
      folded.profile = commit.profile ?? folded.profile;
      const { generations, leases } = batch.endings();
      folded.generations.push(...generations);
      folded.leases.push(...leases);
    }
  }
  return folded;
}

function commitColumns(commit: Commit, { ownerHash }: SessionAddress): Partial<CommitRow> {
  const { progress, receiptBytes } = commit;
  return {
    owner_hash: ownerHash,
    last_seq: progress.lastSeq,
    commit: progress.commit,
    at: progress.atMs,
    mark: progress.mark,
    generation: progress.generation,
    events: commit.eventCount,
    tags: tagsOf(commit),
    receipts: receiptBytes.length > 0 ? receiptBytes : null,
  };
}

function editOfSession(row: SessionRow | undefined, { chain, bytes }: { chain: Chain; bytes: number }, shard: number) {
  if (!row) return chain.commit > 0 ? 'its row in sessions is missing' : undefined;
  if (!chain.session || !isWhole(chain)) return 'rows in commits are missing';
  const { profile } = chain.session;
  const { tenantHash, ownerHash } = ownerAddress(profile.tenant, profile.principal);
  const column = differingColumn(row, {
    ...{ session_hash: sessionHashOf(profile), tenant_hash: tenantHash, owner_hash: ownerHash, shard, bytes },
    ...{ position: chain.position, hash: chain.hash, commit: chain.commit, current: true, whole: true },
    ...profileColumns(profile),
    ...progressColumns(chain.session),
  });
  const edited = column ?? (isWhole(chainOf(row)) ? undefined : 'broken_through');
  return edited && `sessions.${edited} does not match its commits`;
}

function differingColumn<Row extends object>(row: Row, expected: Partial<Row>): string | undefined {
  return Object.entries(expected).find(([column, value]) => !isDeepStrictEqual(row[column as keyof Row], value))?.[0];
}
