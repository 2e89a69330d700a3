import { Injectable } from '@nestjs/common';
import { buckets } from '#broker';
import { Policies } from '#governance';
import { Commit, decodeAttributes } from '#log';
import { Database } from '../database';
import type { MessageTextRow } from '../schema/search-entities';
import { messagesIn, type PlacedText, rowsAsJson, type TextEntry, TITLE_SEQ, titleOf } from './text-rows';

const BATCH_ROWS = 1000;
const BATCH_BYTES = 4 * 1024 * 1024;

// The first part hops from tenant to tenant in the index. The second only says where to look: the bucket decides.
const OUT_OF_STEP = `
  WITH RECURSIVE lacking AS (
    SELECT min(tenant_hash) AS tenant_hash FROM message_texts WHERE words IS NULL
    UNION ALL
    SELECT (SELECT min(m.tenant_hash) FROM message_texts m WHERE words IS NULL AND m.tenant_hash > lacking.tenant_hash)
    FROM lacking WHERE tenant_hash IS NOT NULL
  ), turned_off AS (
    SELECT substr(key, length('tenant.') + 1) AS tenant_hash FROM bucket_entries
    WHERE bucket = '${buckets.policies}' AND record LIKE '%"search":false%'
  )
  (SELECT tenant_hash FROM lacking WHERE tenant_hash IS NOT NULL EXCEPT SELECT tenant_hash FROM turned_off)
  UNION SELECT tenant_hash FROM turned_off o
  WHERE (SELECT at FROM message_texts m WHERE m.tenant_hash = o.tenant_hash AND text IS NOT NULL ORDER BY at LIMIT 1) IS NOT NULL`;

const DESTROY = `
  UPDATE message_texts SET text = NULL, words = NULL WHERE (session_hash, seq) IN (
    SELECT session_hash, seq FROM message_texts WHERE tenant_hash = $1 AND text IS NOT NULL
    ORDER BY at LIMIT ${BATCH_ROWS} FOR UPDATE SKIP LOCKED)`;

const LACKING = `
  SELECT * FROM message_texts WHERE tenant_hash = $1 AND words IS NULL AND (session_hash, seq) > ($2, $3)
  ORDER BY session_hash, seq LIMIT ${BATCH_ROWS}`;

const COMMIT_OF =
  'SELECT bytes FROM commits WHERE session_hash = $1 AND last_seq >= $2 AND events > 0 ORDER BY last_seq LIMIT 1';

// A row that the projector has dropped or replaced meanwhile stays as that left it.
const FILL = `
  UPDATE message_texts m SET text = given.text, words = given.words FROM json_populate_recordset(NULL::message_texts, $1) given
  WHERE m.session_hash = ANY($2) AND (m.session_hash, m.seq, m.nonce) = (given.session_hash, given.seq, given.nonce)
    AND m.words IS NULL`;

/** Brings the index into line with the policies: destroys a tenant's text when search is off, and indexes it again when on. */
@Injectable()
export class SearchSwitch {
  constructor(
    private readonly database: Database,
    private readonly policies: Policies,
  ) {}

  async tenantsOutOfStep(): Promise<string[]> {
    return (await this.query<{ tenant_hash: string }>(OUT_OF_STEP, [])).map(({ tenant_hash }) => tenant_hash);
  }

  /** Gives way after each batch, and looks at the policy again. */
  async *adjust(tenantHash: string): AsyncGenerator<void> {
    for (let after: MessageTextRow | undefined; ; yield) {
      if ((await this.policies.of({ tenantHash })).search) {
        after = await this.fill(await this.query(LACKING, [tenantHash, after?.session_hash ?? '', after?.seq ?? 0]));
        if (!after) return;
      } else {
        const [, destroyed] = await this.query<unknown>(DESTROY, [tenantHash]);
        if (destroyed === 0) return;
      }
    }
  }

  /** Returns the last row that it got to. */
  private async fill(rows: readonly MessageTextRow[]): Promise<MessageTextRow | undefined> {
    const entries: PlacedText[] = [];
    let [source, bytes]: [TextEntry[], number] = [[], 0];
    let last: MessageTextRow | undefined;
    for (const row of rows) {
      if (row.session_hash !== last?.session_hash || row.seq > (source.at(-1)?.seq ?? -1)) {
        if (bytes >= BATCH_BYTES) break;
        const found = await this.sourceOf(row);
        [source, bytes] = [found.entries, bytes + found.bytes];
      }
      const entry = source.find(({ seq, nonce }) => seq === row.seq && nonce === row.nonce);
      if (entry) entries.push({ ...row, ...entry });
      last = row;
    }
    const hashes = [...new Set(entries.map(({ session_hash }) => session_hash))];
    for await (const json of rowsAsJson(entries, () => true)) await this.query(FILL, [json, hashes]);
    return last;
  }

  /** The session's title, or the messages of the row's commit. */
  private async sourceOf({ session_hash, seq }: MessageTextRow): Promise<{ entries: TextEntry[]; bytes: number }> {
    if (seq === TITLE_SEQ) {
      const [row] = await this.query<{ profile: unknown }>('SELECT profile FROM sessions WHERE session_hash = $1', [
        session_hash,
      ]);
      const attributes = decodeAttributes(row?.profile);
      const title = attributes && titleOf(attributes, 0);
      return { entries: title ? [title] : [], bytes: 0 };
    }
    const [row] = await this.query<{ bytes: Buffer }>(COMMIT_OF, [session_hash, seq]);
    const commit = row && Commit.tryDecode(row.bytes);
    return { entries: commit ? messagesIn(commit) : [], bytes: row?.bytes.length ?? 0 };
  }

  private query<Row = MessageTextRow>(text: string, values: unknown[]): Promise<Row[]> {
    return this.database.dataSource.query(text, values);
  }
}
