import type { ClientBase } from 'pg';
import { isRecord, Outage, type TenantKey } from '#domain';
import { type AuditEntry, type AuditTrail, type Bus, Feed, type StoredMessage } from '#log';
import type { Database } from './database';
import { locks } from './locks';
import { AuditRow } from './schema/entities';

export interface AuditQuery {
  readonly limit: number;
  readonly sinceMs: number;
  readonly after?: readonly [atMs: number, position: number];
  readonly principal?: string;
  readonly ref?: string;
  readonly action?: string;
}

const FEED_WAIT_MS = 1000;

/** The audit stream's copy in Postgres, where it can be searched. It is brought up to date when it is needed. */
export class AuditIndex {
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
      for (const column of ['principal', 'ref', 'action'] as const) {
        if (query[column] !== undefined) select.andWhere({ [column]: query[column] });
      }
      return select.getMany();
    });
  }

  async catchUp(): Promise<void> {
    const { state } = await this.trail.stream.info();
    if (state.messages === 0 || (await this.resumePoint()).position >= state.last_seq) return;

    await this.database.exclusively(locks.audit, { wait: true }, async (client) => {
      let { position, copied } = await this.resumePoint();
      const feed = await Feed.open(this.bus, this.trail.stream, position);
      try {
        while (position < state.last_seq) {
          const messages = await feed.next(FEED_WAIT_MS);
          // The stream's last entries may have been lost, though it counts their positions.
          if (messages.length === 0 && !(await this.trail.stream.next('>', position))) return;
          if (messages.length === 0) throw new Error('The audit stream has stopped delivering.');
          await insert(client, messages, copied);
          copied += messages.length;
          position = messages.at(-1)?.position ?? position;
        }
      } finally {
        feed.close();
      }
    });
  }

  /** Starts over if the stream no longer has the last copied entry where it was. Copying one twice changes nothing. */
  private async resumePoint(): Promise<{ position: number; copied: number }> {
    const [last] = await this.database.dataSource.manager.find(AuditRow, { order: { copied: 'DESC' }, take: 1 });
    const message = last && (await this.trail.stream.at(last.position));
    const unmoved = last && message && entryOf(message)?.id === last.id;
    return { position: unmoved ? last.position : 0, copied: last?.copied ?? 0 };
  }
}

async function insert(client: ClientBase, messages: StoredMessage[], copied: number): Promise<void> {
  const rows = messages.flatMap((message, index): AuditRow | [] => {
    const entry = entryOf(message);
    if (!entry) return [];
    const { id, tenantHash, atMs, actor, action, principal, ref } = entry;
    const { position } = message;
    return {
      id,
      copied: copied + index + 1,
      position,
      tenant_hash: tenantHash,
      at: atMs,
      actor,
      action,
      principal,
      ref,
    };
  });
  await client.query(
    `INSERT INTO audit_entries SELECT * FROM json_populate_recordset(NULL::audit_entries, $1)
     ON CONFLICT (id) DO UPDATE SET copied = excluded.copied, position = excluded.position`,
    [JSON.stringify(rows)],
  );
}

function entryOf({ bytes }: StoredMessage): AuditEntry | null {
  try {
    const entry: unknown = JSON.parse(bytes.toString());
    return isRecord(entry) && entry.format === 1 ? (entry as unknown as AuditEntry) : null;
  } catch {
    return null;
  }
}
