import { Injectable } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import { HOUR_MS, type SessionAddress } from '#domain';
import { addressOf, BlobRow, Database } from '#projections';
import type { Candidate } from './garbage';
import { IS_HELD, IS_NAMED, IS_PROJECTED, Projected } from './projected';
import type { UploadAddress } from './store/upload-address';

const DUE_SESSIONS = `
  SELECT tenant_hash, owner_hash, session_hash FROM blobs WHERE due_at <= $1 GROUP BY 1, 2, 3
  ORDER BY row_number() OVER (PARTITION BY tenant_hash ORDER BY min(due_at)), min(due_at) LIMIT 100`;

const EXPIRE = `
  UPDATE blobs b SET fresh = fresh AND id IS NOT NULL AND ${IS_HELD}, due_at = $3
  WHERE session_hash = $1 AND due_at <= $2`;

const SETTLE = `
  UPDATE blobs b SET due_at = CASE WHEN fresh THEN $3 WHEN claimed_until > $2 THEN claimed_until END
  WHERE session_hash = $1 AND due_at = $2 AND (fresh OR claimed_until > $2 OR ${IS_NAMED})`;

const HAS_UNNAMED = `SELECT FROM blobs b WHERE session_hash = $1 AND NOT fresh AND NOT ${IS_NAMED} LIMIT 1`;

const CANDIDATES = `
  SELECT ${IS_PROJECTED} AS projected, (
    SELECT json_agg(found) FROM (
      SELECT upload, id, bytes, fresh, claimed_until, ${IS_NAMED} AS named FROM blobs b WHERE session_hash = $1
    ) found
  ) AS rows`;

/** What the destruction of blobs asks of their index. */
@Injectable()
export class CleanupIndex {
  private readonly manager: EntityManager;

  constructor(
    database: Database,
    private readonly projected: Projected,
  ) {
    this.manager = database.dataSource.manager;
  }

  /** Each tenant's first, then each one's second, and so on. */
  async dueSessions(nowMs: number): Promise<SessionAddress[]> {
    return (await this.manager.query<BlobRow[]>(DUE_SESSIONS, [nowMs])).map(addressOf);
  }

  /** Ends the wait of the uploads that are due, but under a hold. They are due again at `againAtMs`, unless settled. */
  async expire({ sessionHash }: SessionAddress, nowMs: number, againAtMs: number): Promise<void> {
    await this.manager.query(EXPIRE, [sessionHash, nowMs, againAtMs]);
  }

  /** Says when to look again at those that `expire` has found, and that had to stay. */
  async settle({ sessionHash }: SessionAddress, againAtMs: number): Promise<void> {
    await this.manager.query(SETTLE, [sessionHash, againAtMs, againAtMs + HOUR_MS]);
  }

  async hasUnnamed({ sessionHash }: SessionAddress): Promise<boolean> {
    return (await this.manager.query<unknown[]>(HAS_UNNAMED, [sessionHash])).length > 0;
  }

  /** With the session's commits up to `position` taken into account. */
  async candidates(address: SessionAddress, position: number): Promise<Candidate[]> {
    // A sweep waits for no mend: it has other sessions to see to, and comes again.
    type Found = { rows: Candidate[] | null };
    return (await this.projected.query<Found>(address, position, CANDIDATES, [], { patienceMs: 0 })).rows ?? [];
  }

  /** From now on it is no copy of its blob, whatever part of it a crash leaves. */
  async condemn({ sessionHash, upload }: UploadAddress): Promise<void> {
    const unknown = { id: null, content_type: null, digests: null };
    await this.manager.update(BlobRow, { session_hash: sessionHash, upload }, unknown);
  }

  async remove({ sessionHash, upload }: UploadAddress): Promise<void> {
    await this.manager.delete(BlobRow, { session_hash: sessionHash, upload });
  }
}
