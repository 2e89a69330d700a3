import { Injectable } from '@nestjs/common';
import pMap from 'p-map';
import { type Attributes, ownerAddress, type Session, sessionHashOf } from '#domain';
import { Diverged, Log } from '#log';

/** Each look fetches a commit, which can be megabytes. */
const AT_ONCE = 4;

const removalsOf = ({ incarnation, removed, erasure, redaction, hold }: Attributes) =>
  JSON.stringify([incarnation, removed.throughSeq, erasure?.commit, redaction?.events, hold !== null]);

/** For a read across sessions while Postgres lags: what is removed must be hidden at once all the same. */
@Injectable()
export class LaterRemovals {
  constructor(private readonly log: Log) {}

  /** The hashes of those projected sessions of which the log may hide more. */
  async among(sessions: readonly Session[]): Promise<Set<string>> {
    const overtaken = new Set<string>();
    const check = async ([sessionHash, attributes]: [string, Attributes]) => {
      const address = { ...ownerAddress(attributes.tenant, attributes.principal), sessionHash };
      const head = await this.log.head(address).catch((error: unknown) => {
        if (!(error instanceof Diverged)) throw error;
      });
      if (!head?.session || removalsOf(head.session.attributes) !== removalsOf(attributes)) overtaken.add(sessionHash);
    };
    await pMap(new Map(sessions.map(({ attributes }) => [sessionHashOf(attributes), attributes])), check, {
      concurrency: AT_ONCE,
    });
    return overtaken;
  }
}
