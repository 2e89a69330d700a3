import { Outage, type SessionAddress } from '#domain';
import { Commit, type Log, type Room } from '#log';
import type { LoggedSession, Placed } from './copies';
import type { Truth } from './diagnosis';

/** One of the copies has changed since it was read. */
export class Overtaken extends Outage {
  constructor() {
    super('The session changed while it was being mended.');
  }
}

export interface Republishing {
  readonly log: Log;
  readonly room: Room;
  /** The commit's bytes, if Postgres has it. */
  storedBytes(address: SessionAddress, placed: Placed): Promise<Buffer | undefined>;
  /** Throws unless this process still owns the shard. */
  checkOwnership(): void;
}

const conditionOf = ({ end, endsInRot }: LoggedSession) => (endsInRot ? 0 : end);

/** Appends to the session's subject what it lacks of the history. Returns where the history then lies. */
export async function republish(
  context: Republishing,
  address: SessionAddress,
  logged: LoggedSession,
  { history, inLog }: Truth,
): Promise<{ first: number; last: number }> {
  const positions = new Map(logged.commits.map(({ hash, position }) => [hash, position]));
  let [first, last] = [inLog[0]?.position, conditionOf(logged)];
  let snapshotPosition = inLog.findLast(({ profile }) => profile)?.position ?? 0;

  for (const placed of history.slice(inLog.length)) {
    const position = positions.get(placed.hash);
    const bytes = position
      ? (await context.log.commitAt(address, position))?.bytes
      : await context.storedBytes(address, placed);
    const commit = bytes && Commit.tryDecode(bytes);
    if (commit?.hash !== placed.hash) throw new Overtaken();

    const copy = commit.copied(snapshotPosition, { last: placed === history.at(-1) });
    await context.room.take('mending', copy.length);
    last = await append(context, address, copy, last);
    first ??= last;
    if (commit.profile) snapshotPosition = last;
  }
  return { first: first ?? last, last };
}

/** Returns its position. */
export function appendTombstone(
  context: Omit<Republishing, 'storedBytes'>,
  address: SessionAddress,
  logged: LoggedSession,
) {
  return append(context, address, Commit.tombstone(Date.now()).bytes, conditionOf(logged));
}

async function append(
  context: Omit<Republishing, 'storedBytes'>,
  address: SessionAddress,
  bytes: Buffer,
  after: number,
) {
  const { shard, stream, subject } = context.log.locate(address);
  context.checkOwnership();
  const position = await context.room.force(shard, bytes.length, () => stream.publish(subject, bytes, after));
  if (position === null) throw new Overtaken();
  return position;
}
