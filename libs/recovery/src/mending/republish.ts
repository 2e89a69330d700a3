import { type Room, STORED_OVERHEAD_BYTES } from '#broker';
import { Outage, type SessionAddress } from '#domain';
import { Commit, type Log } from '#log';
import type { LoggedSession, Placed } from './copies';
import type { Truth } from './diagnosis';
import { Seals } from './seals';

/** One of the copies has changed since it was read. */
export class Overtaken extends Outage {
  constructor() {
    super('The session changed while it was being mended.');
  }
}

export interface Republishing {
  readonly log: Log;
  readonly room: Room;
  /** The commits that Postgres has from this one on, in order. */
  storedBytes(address: SessionAddress, from: Placed): AsyncIterable<Buffer>;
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
  let [first, last] = [inLog[0]?.position, conditionOf(logged)];
  let snapshotPosition = inLog.findLast(({ attributes }) => attributes)?.position ?? 0;

  // A mend that stopped halfway would have taken the room of sound sessions for nothing.
  const wanted = history.slice(inLog.length);
  const bytes = wanted.reduce((sum, commit) => sum + commit.bytes + STORED_OVERHEAD_BYTES, 0);
  if (wanted.length > 0) await context.room.take('mending', bytes);

  for await (const commit of commitsOf(context, address, logged, wanted, new Seals(history))) {
    const copy = commit.copied(snapshotPosition, { last: commit.hash === history.at(-1)?.hash });
    await context.room.take('mending', copy.length);
    last = await append(context, address, copy, last);
    first ??= last;
    if (commit.attributes) snapshotPosition = last;
  }
  return { first: first ?? last, last };
}

/**
 * Each from Postgres, which gives many at a time, or else from where the log has it. Either may be the older copy, so
 * what the history redacts is taken out here.
 */
async function* commitsOf(
  context: Republishing,
  address: SessionAddress,
  logged: LoggedSession,
  wanted: Placed[],
  seals: Seals,
) {
  if (!wanted[0]) return;
  const positions = new Map(logged.commits.map(({ hash, position }) => [hash, position]));
  const rows = context.storedBytes(address, wanted[0])[Symbol.asyncIterator]();
  let stored: Commit | null = null;
  for (const { hash, commit: number } of wanted) {
    while ((stored?.counters.commit ?? 0) < number) {
      const row = await rows.next();
      if (row.done) break;
      stored = Commit.tryDecode(row.value);
    }
    const asRecorded = (found: Commit | null) => {
      const commit = found?.hash === hash ? found.redacted(seals.redactedSeqs) : null;
      return commit?.seal === seals.latest(number) ? commit : null;
    };
    const [position, key] = [positions.get(hash), { ...address, incarnation: '*', commit: number }];
    const commit = asRecorded(stored) ?? (position && asRecorded(await context.log.commitOrStandIn(key, position)));
    if (!commit) throw new Overtaken();
    yield commit;
  }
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
