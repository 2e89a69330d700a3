import { Injectable } from '@nestjs/common';
import { Not } from 'typeorm';
import { HOUR_MS, limits, type OwnerAddress, type SessionAddress, type SessionKey } from '#domain';
import { BlobRow, Database } from '#projections';
import { IS_HELD, IS_NAMED, IS_PROJECTED, Projected } from './projected';
import type { Manifest } from './store/manifest';
import { begunAtMs, type UploadAddress } from './store/upload-address';

/** A finished upload. A session has several of one blob until the sweep has dropped the older ones. */
export type Copy = BlobRow & Manifest;

/** An upload that gets no part for this long has broken off. */
const OPEN_MS = HOUR_MS;
/** Far longer than any append takes from its claim to its commit. */
const CLAIM_MS = HOUR_MS;

const BEGIN = `
  INSERT INTO blobs (session_hash, upload, tenant_hash, owner_hash, begun_at, bytes, fresh, due_at)
  VALUES ($1, $2, $3, $4, $5, 0, true, $6)`;

const OPEN = 'session_hash = $1 AND upload = $2 AND fresh AND id IS NULL';

const EXTEND = `
  WITH extended AS (UPDATE blobs SET bytes = greatest(bytes, $3), due_at = $4 WHERE ${OPEN} RETURNING 1)
  SELECT FROM extended`;

const FINISH = `
  WITH finished AS (
    UPDATE blobs SET id = $3, content_type = $5, digests = $6, due_at = $7
    WHERE session_hash = $1 AND upload = $2 AND fresh AND coalesce(id, $3) = $3 AND bytes = $4 RETURNING begun_at
  ), superseded AS (
    UPDATE blobs b SET fresh = false, due_at = 0 FROM finished
    WHERE session_hash = $1 AND id = $3 AND b.begun_at < finished.begun_at
  )
  SELECT FROM finished`;

const CLAIM = `
  WITH claimed AS (
    UPDATE blobs SET claimed_until = $5 WHERE session_hash = $1 AND id = ANY($4) AND fresh AND ${IS_PROJECTED} RETURNING id
  )
  SELECT ${IS_PROJECTED} AS projected, ARRAY(
    SELECT id FROM claimed UNION SELECT id FROM blobs b WHERE session_hash = $1 AND id = ANY($4) AND ${IS_NAMED}
  ) AS ids`;

const IS_FRESH = `
  SELECT NOT fresh OR ${IS_PROJECTED} AS projected, fresh
  FROM (SELECT EXISTS (SELECT FROM blobs WHERE session_hash = $1 AND id = $4 AND fresh) AS fresh) found`;

const ABANDON = 'UPDATE blobs b SET fresh = false, due_at = 0 WHERE fresh';

/** What callers' requests do to the index of the blob store. `CleanupIndex` has the sweep's side. */
@Injectable()
export class BlobIndex {
  constructor(
    private readonly database: Database,
    private readonly projected: Projected,
  ) {}

  /** Comes before its first object, so that whatever a crash leaves is found. */
  async begin(address: UploadAddress): Promise<void> {
    const { sessionHash, upload, tenantHash, ownerHash } = address;
    const values = [sessionHash, upload, tenantHash, ownerHash, begunAtMs(upload), Date.now() + OPEN_MS];
    await this.database.queryFor(address, BEGIN, values);
  }

  /** Counts it as having at least this size. False unless it is open. */
  extend(address: UploadAddress, bytes: number): Promise<boolean> {
    return this.changes(address, EXTEND, [bytes, Date.now() + OPEN_MS]);
  }

  /** False if it has been dropped, or has parts past this end. */
  finish(address: UploadAddress, { id, bytes, content_type, digests }: Manifest): Promise<boolean> {
    return this.changes(address, FINISH, [id, bytes, content_type, digests, Date.now() + limits.unnamedBlobMs]);
  }

  /** Newest first. */
  copies(key: SessionKey, which: { id: string } | { upload: string }): Promise<Copy[]> {
    const where = { session_hash: key.sessionHash, id: Not(''), ...which };
    return this.database.asOwner(key, ({ manager }) =>
      manager.find(BlobRow, { where, order: { upload: 'DESC' } }),
    ) as Promise<Copy[]>;
  }

  async noteDamage(address: UploadAddress, part: number): Promise<void> {
    const update = 'UPDATE blobs SET damaged_part = $3 WHERE session_hash = $1 AND upload = $2';
    await this.database.queryFor(address, update, [address.sessionHash, address.upload, part]);
  }

  /**
   * Returns those of the blobs that the commit after `position` may name. They are then safe if that commit lands: a
   * fresh one is claimed, and a named one can go only by a later commit, which would take that one's place.
   */
  async claim(address: SessionAddress, position: number, ids: readonly string[]): Promise<string[]> {
    return (await this.projected.query<{ ids: string[] }>(address, position, CLAIM, [ids, Date.now() + CLAIM_MS])).ids;
  }

  /** Whether it still waits to be named, with the session's commits up to `position` taken into account. */
  async isFresh(address: SessionAddress, position: number, id: string): Promise<boolean> {
    return (await this.projected.query<{ fresh: boolean }>(address, position, IS_FRESH, [id])).fresh;
  }

  async abort(address: UploadAddress): Promise<void> {
    await this.database.queryFor(address, `${ABANDON} AND ${OPEN}`, [address.sessionHash, address.upload]);
  }

  /** Ends the wait of a session's uploads, or of those of these blobs. The sweep destroys those that no event names. */
  async abandon(address: SessionAddress, ids?: readonly string[]): Promise<void> {
    const update = `${ABANDON} AND session_hash = $1 AND ($2::text[] IS NULL OR id = ANY($2))`;
    await this.database.queryFor(address, update, [address.sessionHash, ids]);
  }

  /** `abandon` for all of a principal's sessions that are not on hold. */
  async abandonAllOf(owner: OwnerAddress): Promise<void> {
    const update = `${ABANDON} AND tenant_hash = $1 AND owner_hash = $2 AND NOT ${IS_HELD}`;
    await this.database.queryFor(owner, update, [owner.tenantHash, owner.ownerHash]);
  }

  private async changes(address: UploadAddress, text: string, values: unknown[]): Promise<boolean> {
    return (
      (await this.database.queryFor<unknown[]>(address, text, [address.sessionHash, address.upload, ...values]))
        .length > 0
    );
  }
}
