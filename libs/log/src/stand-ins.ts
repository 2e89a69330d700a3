import { type Shards, standInOfSubject, standInSubjects, type StoredMessage } from '#broker';
import type { SessionAddress } from '#domain';
import { Commit, storedHash, storedNumber, storedPreviousHash } from './commit';

/** Names one commit of one session. */
export interface StandInKey extends SessionAddress {
  readonly incarnation: string;
  readonly commit: number;
}

/** A stand-in that fills a hole has the position of the next message that the session's subject does have. */
export type SessionMessage = StoredMessage & { readonly fillsHole?: true };

const subjectOf = (key: StandInKey) => standInSubjects(key, key.incarnation, key.commit);

/**
 * JetStream cannot rewrite a message, so a commit with redacted events is deleted, and its stand-in is kept in a stream
 * of its own. Each can thus be destroyed by itself, when the commit is pruned or more of it is redacted.
 */
export class StandIns {
  constructor(private readonly shards: Shards) {}

  /** Those of one session, or of all. */
  async list(address?: SessionAddress): Promise<StandInKey[]> {
    const subjects = await this.shards.standIns.subjects(standInSubjects(address));
    return subjects.flatMap((subject) => standInOfSubject(subject) ?? []);
  }

  /** Null also if it is damaged. An incarnation of `*` stands for the latest that has such a commit. */
  async get(key: StandInKey): Promise<Commit | null> {
    const message = await this.shards.standIns.last(subjectOf(key));
    return message && Commit.tryDecode(message.bytes);
  }

  async put(key: StandInKey, { bytes }: Commit): Promise<void> {
    await this.shards.standIns.force(subjectOf(key), bytes, undefined, key.tenantHash);
  }

  /** Overwrites each version, oldest first. */
  async destroy(key: StandInKey, { keepLatest = false } = {}): Promise<void> {
    const { standIns: stream } = this.shards;
    const positions = [];
    for await (const { position } of stream.walk(subjectOf(key), 0)) positions.push(position);
    for (const position of keepLatest ? positions.slice(0, -1) : positions) await stream.erase(position);
  }

  /** The stand-ins that lead up to `message` without a gap, from after commit number `afterCommit`. */
  async *before(address: SessionAddress, message: StoredMessage, afterCommit: number): AsyncGenerator<SessionMessage> {
    const last = storedNumber(message.bytes) - 1;
    const keys = last > afterCommit ? await this.list(address) : [];
    for (const key of keys.filter(({ commit }) => commit === last)) {
      const predecessor = await this.shards.standIns.last(subjectOf(key));
      if (!predecessor || storedHash(predecessor.bytes) !== storedPreviousHash(message.bytes)) continue;

      const numbers = new Set(keys.filter((each) => each.incarnation === key.incarnation).map(({ commit }) => commit));
      let first = last;
      while (first - 1 > afterCommit && numbers.has(first - 1)) first -= 1;
      for (let commit = first; commit <= last; commit++) {
        const found = commit === last ? predecessor : await this.shards.standIns.last(subjectOf({ ...key, commit }));
        if (found) yield { ...message, bytes: found.bytes, fillsHole: true };
      }
    }
  }

  /**
   * A session's messages, with the holes filled that redactions have left. `afterCommit` is the number of the commit
   * that comes before them: 0 at the start, and null to leave a hole ahead of the first message open.
   */
  async *fill(
    address: SessionAddress,
    messages: AsyncIterable<StoredMessage>,
    afterCommit: number | null,
  ): AsyncGenerator<SessionMessage> {
    for await (const message of messages) {
      const number = storedNumber(message.bytes);
      // Numbers fall where a new incarnation begins, or the copies of a mend.
      if (afterCommit !== null && number !== afterCommit && number !== afterCommit + 1)
        yield* this.before(address, message, number > afterCommit ? afterCommit : 0);
      yield message;
      afterCommit = number;
    }
  }
}
