import type { CopiedBucket, Log, Logger, RemovalMarks, Room } from '#log';
import type { Database } from './database';

/** Both stores, as the owner of a shard and the maintenance commands work on them. */
export interface Deployment {
  readonly database: Database;
  readonly log: Log;
  readonly room: Room;
  readonly marks: RemovalMarks;
  /** Those that have a second copy in Postgres. */
  readonly buckets: readonly CopiedBucket[];
  readonly logger: Logger;
}
