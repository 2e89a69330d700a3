import { createHash } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { BlobStore, type Manifest, partsOf, type StoredUpload } from '#blobs';
import type { SessionAddress, SessionNames } from '#domain';
import { decodeAttributes } from '#log';
import { addressOf, Database, type SessionRow } from '#projections';
import type { OnProgress } from './on-progress';

export interface BlobFinding {
  readonly session: SessionNames | null;
  readonly id: string;
  readonly problem: 'missing' | 'damaged';
}

const NEXT_SESSION = `
  SELECT session_hash, tenant_hash, owner_hash, profile FROM sessions
  WHERE session_hash = (SELECT min(session_hash) FROM blob_names n WHERE session_hash > $1
    AND EXISTS (SELECT FROM sessions s WHERE s.session_hash = n.session_hash))`;
const NAMED = 'SELECT DISTINCT id FROM blob_names WHERE session_hash = $1';
const COUNT = 'SELECT count(DISTINCT (session_hash, id)) FROM blob_names';

/** Reads every blob that an event names from the store, past its index. It changes nothing, and writes may go on. */
@Injectable()
export class BlobVerification {
  constructor(
    private readonly store: BlobStore,
    private readonly database: Database,
  ) {}

  async run(onProgress: OnProgress): Promise<{ blobs: number; findings: BlobFinding[] }> {
    const { dataSource } = this.database;
    const findings: BlobFinding[] = [];
    let [blobs, total] = [0, 0];
    await this.database.apart(async (client) => {
      total = (await client.query<{ count: number }>(COUNT)).rows[0]?.count ?? 0;
    });
    const next = async (after: string) => (await dataSource.query<SessionRow[]>(NEXT_SESSION, [after]))[0];

    for (let row = await next(''); row; row = await next(row.session_hash)) {
      const [address, names] = [addressOf(row), decodeAttributes(row.profile)];
      const faults = await this.inspect(address, () => onProgress('Reading blobs', ++blobs, total));
      // A blob that was removed or stored anew meanwhile looks faulty once.
      const left = faults.size > 0 ? await this.inspect(address, () => undefined, faults) : faults;
      const session = names && { tenant: names.tenant, principal: names.principal, ref: names.ref };
      for (const [id, problem] of left) findings.push({ session, id, problem });
    }
    return { blobs, findings };
  }

  private async inspect(address: SessionAddress, onBlob: () => void, only?: ReadonlyMap<string, unknown>) {
    const named = await this.database.dataSource.query<{ id: string }[]>(NAMED, [address.sessionHash]);
    const faults = new Map<string, BlobFinding['problem']>();
    for (const { id } of named) if (only?.has(id) ?? true) faults.set(id, 'missing');

    for (const upload of await this.store.uploadsOf(address)) {
      const manifest = await this.store.manifest(upload);
      if (!manifest || !faults.has(manifest.id)) continue;
      if (!(await this.isSound(upload, manifest))) faults.set(manifest.id, 'damaged');
      else if (faults.delete(manifest.id)) onBlob();
    }
    faults.forEach(() => onBlob());
    return faults;
  }

  private async isSound(upload: StoredUpload, manifest: Manifest): Promise<boolean> {
    const whole = createHash('sha256');
    for (let index = 0; index < partsOf(manifest.bytes); index++) {
      const part = await this.store.part(upload, manifest, index);
      if (!part) return false;
      whole.update(part);
    }
    return whole.digest('hex') === manifest.id;
  }
}
