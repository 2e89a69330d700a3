import type { ClientBase } from 'pg';
import { MOST_SHARDS } from '#broker';
import type { SessionAddress } from '#domain';
import type { Commit } from '#log';
import type { PlacedCommit } from './batch';

export interface LoggedCommit extends PlacedCommit {
  readonly address: SessionAddress;
}

/** Runs SELECTs that have at least one value. */
export interface Queries {
  query<Rows>(select: string, values: (string | number)[]): Promise<Rows>;
}

/** A further projection of the log, which may lag without holding up reads. It adds itself to `Projectors`. */
export interface Projector {
  /** Its migration creates `<name>_checkpoints (shard integer PRIMARY KEY, position bigint NOT NULL)`. */
  readonly name: string;
  /** From 1 up, and never another's. It names the projector's locks. */
  readonly id: number;
  /** Each has a column `session_hash`. */
  readonly tables: readonly string[];
  /** For what it knows and the log no longer has. They outlast rebuilds and mends, and go only with the log itself. */
  readonly lastingTables?: readonly string[];

  /**
   * Runs in the transaction that moves its checkpoint. It must drop what a prune, an erasure, a redaction or a
   * tombstone removes. After a mend it gets commits again that it has had. A stand-in may share the next one's position.
   */
  project(client: ClientBase, commits: readonly LoggedCommit[]): Promise<void>;

  /** Whether its rows of a session are what that session's retained commits give. */
  matches(queries: Queries, address: SessionAddress, commits: AsyncIterable<Commit>): Promise<boolean>;

  /** Called when a rebuild drops history that it may have had, in that rebuild's transaction. */
  disown?(client: ClientBase): Promise<void>;
}

export const checkpointsOf = ({ name }: Projector) => `${name}_checkpoints`;

export const lockOf = ({ id }: Projector, shard: number) => MOST_SHARDS * id + shard;
