import { Injectable } from '@nestjs/common';
import type { ClientBase } from 'pg';
import { isRedacted, type SessionAddress } from '#domain';
import { Policies } from '#governance';
import type { Commit } from '#log';
import { inGroups } from '../projector/in-groups';
import type { LoggedCommit, Projector, Queries } from '../projector/projector';
import { Projectors } from '../projector/projectors';
import { applyRemovals, REMOVALS } from '../projector/removals';
import type { MessageTextRow } from '../schema/search-entities';
import { keyColumns } from '../session-row';
import { messagesIn, type PlacedText, rowsAsJson, type TextEntry, TITLE_SEQ, titleOf } from './text-rows';

const REPLACED = ['position', 'at', 'generation', 'nonce', 'role', 'id', 'text', 'words'];

// A title keeps the time at which it was set, though every snapshot repeats it.
const STORE = `
  INSERT INTO message_texts AS m SELECT * FROM json_populate_recordset(NULL::message_texts, $1)
  ON CONFLICT (session_hash, seq) DO UPDATE SET ${REPLACED.map((column) => `${column} = excluded.${column}`).join()}
  WHERE excluded.position >= m.position AND (m.seq <> ${TITLE_SEQ} OR excluded.nonce <> m.nonce)`;

const DROP = `
  DELETE FROM message_texts m USING ${REMOVALS}
  WHERE m.session_hash = r.session_hash AND m.seq <= r.through_seq AND m.position < r.position
    AND (m.seq <> ${TITLE_SEQ} OR r.kind <> 'pruned')`;

const DROP_TITLES = `
  DELETE FROM message_texts m USING unnest($1::text[], $2::bigint[]) AS r(session_hash, position)
  WHERE m.session_hash = ANY($1) AND m.session_hash = r.session_hash AND m.seq = ${TITLE_SEQ} AND m.position <= r.position`;

const REDACT = `
  UPDATE message_texts SET text = NULL, words = '' WHERE session_hash = $1 AND seq = ANY($2) AND position <= $3`;

const COMPARED = `
  SELECT seq, at, generation, nonce, role, id, text FROM message_texts
  WHERE session_hash = $1 AND seq > $2 AND seq <= $3 ORDER BY seq`;

/** Keeps a row for each message and each title, for search and for the SQL views. */
@Injectable()
export class SearchProjector implements Projector {
  readonly name = 'search';
  readonly id = 3;
  readonly tables = ['message_texts'];

  constructor(
    projectors: Projectors,
    private readonly policies: Policies,
  ) {
    projectors.add(this);
  }

  async project(client: ClientBase, commits: readonly LoggedCommit[]): Promise<void> {
    // Before the rows are stored: a title that is taken away and then set again is a new one.
    const untitled = commits.filter(
      ({ commit }) => commit.attributes?.title === null && commit.facts.some(({ fact }) => fact === 'configured'),
    );
    const places = [untitled.map(({ address }) => address.sessionHash), untitled.map(({ position }) => position)];
    if (untitled.length > 0) await client.query(DROP_TITLES, places);

    const entries = entriesIn(commits);
    const searched = await this.searchedAmong(new Set(entries.map(({ tenant_hash }) => tenant_hash)));
    for await (const rows of rowsAsJson(entries, (tenantHash) => searched.has(tenantHash)))
      await client.query(STORE, [rows]);

    for (const { address, position, commit } of commits) {
      for (const { seqs } of commit.facts.filter(isRedacted))
        await client.query(REDACT, [address.sessionHash, seqs, position]);
    }
    await applyRemovals(client, commits, DROP);
  }

  async matches(queries: Queries, { sessionHash }: SessionAddress, commits: AsyncIterable<Commit>): Promise<boolean> {
    const holds = async (expected: TextEntry[], after: number, through: number) => {
      const rows = await queries.query<MessageTextRow[]>(COMPARED, [sessionHash, after, through]);
      return rows.length === expected.length && rows.every((row, index) => isRowOf(row, expected[index] as TextEntry));
    };
    let [after, title]: [number, TextEntry | null] = [TITLE_SEQ, null];
    for await (const group of inGroups(commits)) {
      const through = group.at(-1)?.counters.lastSeq ?? after;
      if (!(await holds(group.flatMap(messagesIn), after, through))) return false;
      after = through;
      for (const { attributes } of group) if (attributes) title = titleOf(attributes, 0);
    }
    return (await holds([], after, Number.MAX_SAFE_INTEGER)) && holds(title ? [title] : [], TITLE_SEQ - 1, TITLE_SEQ);
  }

  /** A tenant whose policy cannot be read holds up no other. `SearchSwitch` gives its rows their text later. */
  private async searchedAmong(tenantHashes: Set<string>): Promise<Set<string>> {
    const lookups = [...tenantHashes].map(async (tenantHash) => {
      const policy = await this.policies.of({ tenantHash }).catch(() => null);
      if (!policy?.search) tenantHashes.delete(tenantHash);
    });
    await Promise.all(lookups);
    return tenantHashes;
  }
}

/** The last for each row, since one statement cannot change a row twice. */
function entriesIn(commits: readonly LoggedCommit[]): PlacedText[] {
  const entries = new Map<string, PlacedText>();
  for (const { address, position, commit } of commits) {
    const keyOf = (seq: number) => `${address.sessionHash} ${seq}`;
    const put = (entry: TextEntry) =>
      entries.set(keyOf(entry.seq), Object.assign(entry, keyColumns(address), { position }));
    messagesIn(commit).forEach(put);
    if (!commit.attributes) continue;
    const title = titleOf(commit.attributes, Math.max(commit.counters.atMs, commit.attributes.createdAtMs));
    if (!title) entries.delete(keyOf(TITLE_SEQ));
    else if (title.nonce !== entries.get(keyOf(TITLE_SEQ))?.nonce) put(title);
  }
  return [...entries.values()];
}

function isRowOf(row: MessageTextRow, entry: TextEntry): boolean {
  // When a title was set may have been pruned.
  const columns = [
    'seq',
    'generation',
    'nonce',
    'role',
    'id',
    ...(row.seq === TITLE_SEQ ? [] : ['at' as const]),
  ] as const;
  return columns.every((column) => row[column] === entry[column]) && (row.text === null || row.text === entry.read?.());
}
