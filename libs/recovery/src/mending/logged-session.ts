import type { SessionAddress } from '#domain';
import { Commit, laterFormatOf, type Log } from '#log';
import { type LoggedSession, place, type Placed } from './copies';

export async function readLogged(log: Log, address: SessionAddress): Promise<LoggedSession> {
  const { stream, subject } = log.locate(address);
  const commits: Placed[] = [];
  const undecodable: LoggedSession['undecodable'][number][] = [];
  let [tombstone, end] = [0, 0];
  // A busy session's subject would never end by itself.
  let bound = await stream.lastPosition();

  for await (const { position, bytes, fillsHole } of log.standIns.fill(address, stream.walk(subject, 0), 0)) {
    const [commit, before] = [Commit.tryDecode(bytes), commits.at(-1)];
    // A gap or a stand-in may be the work of a removal that overtook this walk. Its record then lies further on.
    if (fillsHole || (before && commit && commit.previousHash !== before.hash)) bound = await stream.lastPosition();
    // A renewal may stand for one within the bound, which it has replaced meanwhile.
    if (position > bound && before && !commit?.counters.renewalOnly) break;
    if (fillsHole && !commit) continue;
    end = position;
    if (!commit) undecodable.push({ position, laterFormat: laterFormatOf(bytes) });
    else if (commit.isTombstone) tombstone = position;
    else commits.push({ ...place(commit, position, before), ...(fillsHole && { fillsHole }) });
  }
  return { commits, undecodable, tombstone, end, endsInRot: end > 0 && !(await stream.last(subject)) };
}
