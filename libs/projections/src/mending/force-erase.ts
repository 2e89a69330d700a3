import type { Profile, SessionAddress } from '#domain';
import { Diverged, isBeyondMending, notices } from '#log';
import type { Deployment } from '../deployment';
import { rethrowAsOutage } from '../failures';
import { compare, type Comparison } from './mend-session';
import { appendTombstone } from './republish';
import { readRows } from './shard-rows';

export interface Awaiting {
  readonly profile: Profile;
  forget(): Promise<void>;
}

/** A session that neither copy has whole. */
export interface Wreck {
  /** The latest that each copy can read. */
  readonly profiles: readonly Profile[];
  forget(): Promise<void>;
}

/**
 * A session that is whole in Postgres, and waits to be put back into the log, perhaps for room. It can be forgotten
 * without that. Null for any other.
 */
export async function awaitingRoom(deployment: Deployment, address: SessionAddress): Promise<Awaiting | null> {
  const comparison = await compareCopies(deployment, address);
  const { verdict } = comparison;
  const profile = verdict.kind === 'lost' && verdict.history.findLast((commit) => commit.profile)?.profile;
  return profile ? { profile, forget: () => forget(deployment, address, comparison) } : null;
}

/** Null unless the session is beyond mending. */
export async function wreckOf(deployment: Deployment, address: SessionAddress): Promise<Wreck | null> {
  const comparison = await compareCopies(deployment, address);
  const { logged, stored, verdict } = comparison;
  if (verdict.kind === 'sound' || !isBeyondMending(verdict.kind)) return null;

  const inLog = logged.commits.findLast(({ profile, position }) => profile && position > logged.tombstone)?.profile;
  return {
    profiles: [inLog, stored.row?.profile].filter((profile) => profile !== null && profile !== undefined),
    forget: () => forget(deployment, address, comparison),
  };
}

function compareCopies(deployment: Deployment, address: SessionAddress): Promise<Comparison> {
  return compare(deployment.log, { read: (of) => readRows(deployment, of) }, address).catch(rethrowAsOutage);
}

async function forget(
  { log, room }: Deployment,
  address: SessionAddress,
  { logged, stored }: Comparison,
): Promise<void> {
  // A shard that has lost its end would give the tombstone a position from before the commits that it is to end.
  if ((await log.locate(address).stream.lastPosition()) < stored.checkpoint) throw new Diverged();
  await appendTombstone({ log, room, checkOwnership: () => undefined }, address, logged);
  // The projector does not pass a commit of a later format, so no disposal would ever get to it.
  for (const { position, laterFormat } of logged.undecodable) {
    if (laterFormat !== null) await log.locate(address).stream.erase(position);
  }
  log.bus.notify(notices.setAside, address.sessionHash);
  log.suspect(address);
}
