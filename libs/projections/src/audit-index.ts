import { Injectable } from '@nestjs/common';
import type { ClientBase } from 'pg';
import { Bus, OrderedReader, type StoredMessage } from '#broker';
import { Outage, type TenantKey } from '#domain';
import { type AuditEntry, AuditTrail, decodeAuditEntry } from '#governance';
import { coalesced } from '#shares';
import { Database } from './database';
import { LOCK_SPACE, locks } from './locks';
import { AuditRow } from './schema/entities';

export interface AuditQuery {
  readonly limit: number;
  readonly sinceMs: number;
  readonly after?: readonly [atMs: number, position: number];
  readonly principal?: string;
  readonly ref?: string;
  readonly actor?: string;
  readonly action?: string;
}

const DELIVERY_WAIT_MS = 1000;
const FEW_ENTRIES = 200;
const TRY_LOCK = `SELECT pg_try_advisory_xact_lock(${LOCK_SPACE}, ${locks.audit}) AS held`;

const ofHigherRank = (column: string) =>
  `${column} = CASE WHEN excluded.rank < a.rank THEN a.${column} ELSE excluded.${column} END`;

const INSERT = `
  INSERT INTO audit_entries AS a SELECT * FROM json_populate_recordset(NULL::audit_entries, $1)
  ON CONFLICT (id) DO UPDATE SET copied = excluded.copied, position = excluded.position,
    ${['outcome', 'code', 'details', 'rank'].map(ofHigherRank).join()}`;

/** The audit stream's copy in Postgres, where it can be searched. It is brought up to date when it is needed. */
@Injectable()
export class AuditIndex {
  /** One at a time, however many searches wait for it, since it may need a connection of its own. */
  readonly catchUp = coalesced(() => this.copyNewEntries());

  constructor(
    private readonly database: Database,
    private readonly bus: Bus,
    private readonly trail: AuditTrail,
  ) {}

  async search(tenant: TenantKey, query: AuditQuery): Promise<AuditRow[]> {
    await this.catchUp().catch((cause: unknown) => {
      throw new Outage('The audit trail cannot be read.', cause);
    });
    return this.database.asTenant(tenant, ({ manager }) => {
      const select = manager
        .createQueryBuilder(AuditRow, 'a')
        .where('a.tenant_hash = :tenantHash AND a.at >= :sinceMs', {
          tenantHash: tenant.tenantHash,
          sinceMs: query.sinceMs,
        })
        .orderBy({ 'a.at': 'DESC', 'a.position': 'DESC' })
        .limit(query.limit);
      if (query.after)
        select.andWhere('(a.at, a.position) < (:at, :position)', { at: query.after[0], position: query.after[1] });
      for (const column of ['principal', 'ref', 'actor', 'action'] as const) {
        if (query[column] !== undefined) select.andWhere({ [column]: query[column] });
      }
      return select.getMany();
    });
  }

  private async copyNewEntries(): Promise<void> {
    const { state } = await this.trail.stream.info();
    if (state.messages === 0 || (await this.resumePoint()).position >= state.last_seq) return;

    // Most often the only new entries are a few calls' own.
    if (await this.copyFewOnPool(state.last_seq)) return;
    await this.database.exclusively(locks.audit, { wait: true }, async (client) => {
      let { position, copied } = await this.resumePoint();
      const reader = await OrderedReader.open(this.bus, this.trail.stream, position);
      try {
        while (position < state.last_seq) {
          const messages = await reader.next(DELIVERY_WAIT_MS);
          // The stream's last entries may have been lost, though it counts their positions.
          if (messages.length === 0 && !(await this.trail.stream.next('>', position))) return;
          if (messages.length === 0) throw new Error('The audit stream has stopped delivering.');
          await insert(client, messages, copied);
          copied += messages.length;
          position = messages.at(-1)?.position ?? position;
        }
      } finally {
        reader.close();
      }
    });
  }

  /** False if there are too many, or another process is copying. */
  private async copyFewOnPool(lastPosition: number): Promise<boolean> {
    const { position, copied } = await this.resumePoint();
    if (lastPosition - position > FEW_ENTRIES) return false;
    const positions = Array.from({ length: lastPosition - position }, (_, index) => position + index + 1);
    const messages = (await Promise.all(positions.map((each) => this.trail.stream.at(each)))).filter(
      (each) => each !== null,
    );

    let inTurn = false;
    await this.database.transaction(async (client) => {
      const lock = await client.query<{ held: boolean }>(TRY_LOCK);
      const last = await client.query<{ copied: number }>(
        'SELECT coalesce(max(copied), 0) AS copied FROM audit_entries',
      );
      inTurn = lock.rows[0]?.held === true && last.rows[0]?.copied === copied;
      if (inTurn) await insert(client, messages, copied);
    });
    return inTurn;
  }

  /** Starts over if the stream no longer has the last copied entry where it was. Copying one twice changes nothing. */
  private async resumePoint(): Promise<{ position: number; copied: number }> {
    const [last] = await this.database.dataSource.manager.find(AuditRow, { order: { copied: 'DESC' }, take: 1 });
    const message = last && (await this.trail.stream.at(last.position));
    const unmoved = last && message && decodeAuditEntry(message.bytes)?.id === last.id;
    return { position: unmoved ? last.position : 0, copied: last?.copied ?? 0 };
  }
}

/** An action's later entry completes its earlier one. */
async function insert(client: ClientBase, messages: StoredMessage[], copied: number): Promise<void> {
  const rows = new Map<string, AuditRow>();
  messages.forEach((message, index) => {
    const entry = decodeAuditEntry(message.bytes);
    if (!entry) return;
    const [row, earlier] = [rowOf(entry), rows.get(entry.id)];
    const place = { copied: copied + index + 1, position: message.position };
    rows.set(entry.id, { ...(earlier && earlier.rank > row.rank ? earlier : row), ...place });
  });
  await client.query(INSERT, [JSON.stringify([...rows.values()])]);
}

function rowOf(entry: AuditEntry): Omit<AuditRow, 'copied' | 'position'> {
  const { id, tenantHash, atMs, actor, action, principal, ref, tokenId, outcome, code, details, itemsDone = 0 } = entry;
  return {
    ...{ id, tenant_hash: tenantHash, at: atMs, actor, action, principal, ref },
    // An identity provider's id may hold what Postgres's text cannot.
    token_id: tokenId?.toWellFormed().replaceAll('\0', '\ufffd') ?? null,
    outcome: outcome ?? null,
    code: code ?? null,
    details: details ? JSON.stringify(details) : null,
    rank: outcome ? 2 * itemsDone + (outcome === 'ok' ? 2 : 1) : 0,
  };
}
