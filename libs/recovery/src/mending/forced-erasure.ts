import { Injectable } from '@nestjs/common';
import { Bus, notices, Room } from '#broker';
import type { Attributes, SessionAddress } from '#domain';
import { Diverged, isBeyondMending, Log } from '#log';
import { rethrowAsOutage } from '#projections';
import { Comparer } from './comparer';
import type { Comparison } from './mend-session';
import { appendTombstone } from './republish';

/** A session that the writer cannot load, and that can be forgotten all the same. */
export interface Forgettable {
  /** The latest that each copy can read. */
  readonly known: readonly Attributes[];
  forget(): Promise<void>;
}

@Injectable()
export class ForcedErasure {
  constructor(
    private readonly bus: Bus,
    private readonly log: Log,
    private readonly room: Room,
    private readonly comparer: Comparer,
  ) {}

  /** Null unless the session is intact in Postgres, and waits to be put back into the log, perhaps for room. */
  async awaitingRoom(address: SessionAddress): Promise<Forgettable | null> {
    const comparison = await this.comparer.compare(address).catch(rethrowAsOutage);
    const { verdict } = comparison;
    const attributes = verdict.kind === 'lost' && verdict.history.findLast((commit) => commit.attributes)?.attributes;
    return attributes ? { known: [attributes], forget: () => this.forget(address, comparison) } : null;
  }

  /** Null unless neither copy has the session intact. */
  async beyondMending(address: SessionAddress): Promise<Forgettable | null> {
    const comparison = await this.comparer.compare(address).catch(rethrowAsOutage);
    const { logged, stored, verdict } = comparison;
    if (verdict.kind === 'sound' || !isBeyondMending(verdict.kind)) return null;

    const inLog = logged.commits.findLast(({ attributes, position }) => attributes && position > logged.tombstone);
    const known = [inLog, stored.row].flatMap((copy) => copy?.attributes ?? []);
    return { known, forget: () => this.forget(address, comparison) };
  }

  private async forget(address: SessionAddress, { logged, stored }: Comparison): Promise<void> {
    const { log, room } = this;
    const { stream } = log.locate(address);
    // A shard that has lost its end would give the tombstone a position from before the commits that it is to end.
    if ((await stream.lastPosition()) < stored.checkpoint) throw new Diverged();
    await appendTombstone({ log, room, checkOwnership: () => undefined }, address, logged);
    // The projector does not pass a commit of a later format, so no deletion would ever get to it.
    for (const { position, laterFormat } of logged.undecodable) if (laterFormat !== null) await stream.erase(position);
    this.bus.notify(notices.setAside, address.sessionHash);
    log.suspect(address);
  }
}
