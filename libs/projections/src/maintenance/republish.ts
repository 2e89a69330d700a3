import { Outage, type SessionAddress } from '#domain';
import { Commit, emptyChain, type StoredMessage } from '#log';
import { Batch } from '../projector/batch';
import type { DisposalRow } from '../schema/entities';
import type { LoggedSession } from './logged-session';
import type { Deployment } from './shards';
import { commitPages } from './stored-session';

/** Bytes 3 to 8 of a commit are its snapshot's position. */
const RELOCATE = `
  UPDATE commits c SET position = moved.position, bytes = overlay(c.bytes PLACING decode(moved.pointer, 'hex') FROM 3)
  FROM json_to_recordset($2) AS moved(last_seq bigint, commit bigint, position bigint, pointer text)
  WHERE c.session_hash = $1 AND c.last_seq = moved.last_seq AND c.commit = moved.commit`;

/** Appends to one session's subject what it has lost, and keeps the disposals that those commits call for. */
export class Republisher {
  commits = 0;
  readonly disposals: DisposalRow[] = [];

  constructor(private readonly deployment: Deployment) {}

  /** Only Postgres's record of the disposal is left of the original, so this is a new tombstone. */
  async forget(address: SessionAddress, { chain, profile, lastAtMs }: LoggedSession): Promise<void> {
    const last = await this.deployment.log.commitAt(address, chain.position);
    if (!last || !profile) throw new Outage(`Cannot read the end of ${this.deployment.log.locate(address).subject}.`);
    const session = { profile, progress: { ...last.progress, commit: chain.commit + 1, atMs: lastAtMs } };
    const tombstone = Commit.encode(
      { change: { session, facts: [{ fact: 'forgotten' }] } },
      { hash: chain.hash, snapshotPosition: 0 },
    );
    await this.publish(address, tombstone, tombstone.bytes, chain.position);
  }

  /**
   * Publishes Postgres's commits after `keptThrough`, and gives their rows the new positions. From 0, the chain
   * starts over and leaves behind whatever was wrong in the middle of it.
   */
  async restore(address: SessionAddress, logged: LoggedSession, keptThrough: number): Promise<void> {
    const { manager } = this.deployment.database.dataSource;
    let { position } = logged.chain;
    let { snapshotPosition } = logged;
    for await (const rows of commitPages(manager, address.sessionHash)) {
      const moved = [];
      for (const row of rows) {
        const commit = Commit.decode(row.bytes);
        if (commit.progress.commit <= keptThrough) continue;
        const bytes = commit.relocated(snapshotPosition);
        position = await this.publish(address, commit, bytes, position);
        if (commit.profile) snapshotPosition = position;
        moved.push({ last_seq: row.last_seq, commit: row.commit, position, pointer: bytes.toString('hex', 2, 8) });
      }
      if (moved.length > 0) await manager.query(RELOCATE, [address.sessionHash, JSON.stringify(moved)]);
    }
    await manager.query('UPDATE sessions SET position = $2 WHERE session_hash = $1', [address.sessionHash, position]);
    for (const damaged of logged.undecodable) await this.deployment.log.locate(address).stream.erase(damaged);
  }

  private async publish(address: SessionAddress, commit: Commit, bytes: Buffer, after: number): Promise<number> {
    const { shard, stream, subject } = this.deployment.log.locate(address);
    const position = await stream.publish(subject, bytes, after);
    if (position === null) throw new Outage(`${subject} was written to during the repair. Run it again.`);
    this.commits += 1;
    if (commit.facts.length > 0) this.noteDisposals(shard, address, { position, subject, bytes });
    return position;
  }

  private noteDisposals(shard: number, address: SessionAddress, message: StoredMessage): void {
    const batch = new Batch(shard);
    batch.add(message, address, { chain: emptyChain(), bytes: 0 });
    this.disposals.push(...batch.disposals);
  }
}
