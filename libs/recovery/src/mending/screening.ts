import { hash } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import type { ClientBase } from 'pg';
import { addressOfSubject, Bus, readAll, Shards, type StoredMessage } from '#broker';
import { Commit, RemovalWatermarks } from '#log';
import { Database, groupsOf, Projectors } from '#projections';
import { place, type Placed, type StoredSession } from './copies';
import { diagnose } from './diagnosis';
import { SharedQueries } from './shared-queries';
import { readStored } from './stored-session';
import type { Sift, Surveyed } from './survey';

const GROUP_SESSIONS = 50;

const TABLE = 'CREATE TEMPORARY TABLE prints (session_hash text COLLATE "C" PRIMARY KEY, print bigint)';
const ADD = `
  INSERT INTO prints SELECT * FROM unnest($1::text[], $2::bigint[])
  ON CONFLICT (session_hash) DO UPDATE SET print = prints.print # excluded.print`;
const CANDIDATES = `
  SELECT session_hash, print::text, bytes FROM prints JOIN sessions USING (session_hash) WHERE session_hash = ANY($1)`;

type Candidate = Surveyed & { readonly print: bigint; readonly bytes: number };

const digestOf = (...parts: unknown[]) => hash('sha256', parts.join(), 'buffer').readBigInt64BE();

/** The hash stands for the commit's content, and the rest is what lies outside it. */
const printOf = ({ position, hash, bytes, isCopy, isMidCopy, snapshotPosition }: Placed) =>
  digestOf(position, hash, bytes, isCopy, isMidCopy, snapshotPosition);

/** That of anything but a plain commit matches no row. A stand-in's hash does not vouch for its bytes. */
function printOfMessage({ position, bytes }: StoredMessage): bigint {
  const commit = Commit.tryDecode(bytes);
  return commit && !commit.isTombstone && !commit.seal
    ? printOf(place(commit, position, undefined))
    : digestOf(position);
}

/** If the log has just the commits that Postgres has, each in its place, it need not be read again. */
function isSound({ messages, print }: Candidate, stored: StoredSession): boolean {
  const { commits, divergence } = stored;
  // NATS counts a message that fails its own checksum, and does not deliver it.
  if (divergence || commits.length !== messages) return false;
  if (commits.reduce((all, each) => all ^ printOf(each), 0n) !== print) return false;
  const end = commits.at(-1)?.position ?? 0;
  return diagnose({ commits, end, undecodable: [], tombstone: 0, endsInRot: false }, stored).kind === 'sound';
}

/**
 * Clears sound sessions in bulk: the log is read once in order, and Postgres for many sessions at a time. It finds no
 * fault itself. Whatever it cannot clear is left to `Comparer`, which asks NATS for each commit.
 */
@Injectable()
export class Screening {
  constructor(
    private readonly bus: Bus,
    private readonly shards: Shards,
    private readonly database: Database,
    private readonly watermarks: RemovalWatermarks,
    private readonly projectors: Projectors,
  ) {}

  /** Calls `use` with the means to screen the shard's sessions, if there are any. */
  async of(shard: number, use: (sift?: Sift) => Promise<void>): Promise<void> {
    // A consumer may read any replica, and it is the leader's copy that callers get.
    if (!this.shards.stream(shard).direct) return use();
    await this.database.apart(async (client) => {
      await client.query(TABLE);
      // A log that is too damaged to be read in order can still be compared session by session.
      await this.takePrints(client, shard).catch(() => client.query('TRUNCATE prints'));
      await use((sessions) => this.sift(client, shard, sessions));
    });
  }

  private async takePrints(client: ClientBase, shard: number): Promise<void> {
    for await (const messages of readAll(this.bus, this.shards.stream(shard))) {
      const prints = new Map<string, bigint>();
      for (const message of messages) {
        const session = addressOfSubject(message.subject)?.sessionHash;
        if (session) prints.set(session, (prints.get(session) ?? 0n) ^ printOfMessage(message));
      }
      await client.query(ADD, [[...prints.keys()], [...prints.values()]]);
    }
  }

  private async sift(client: ClientBase, shard: number, sessions: readonly Surveyed[]): Promise<Surveyed[]> {
    const left = new Map(sessions.map((each) => [each.address.sessionHash, each]));
    type Row = { session_hash: string; print: string; bytes: number };
    const { rows } = await client.query<Row>(CANDIDATES, [[...left.keys()]]);
    const candidates = rows.flatMap(({ session_hash, print, bytes }) => {
      const surveyed = left.get(session_hash);
      return surveyed ? { ...surveyed, print: BigInt(print), bytes } : [];
    });

    const groups = groupsOf(candidates, GROUP_SESSIONS, ({ bytes }) => bytes);
    const clear = async (connection: ClientBase) => {
      for await (const group of groups)
        for (const { address } of await this.soundAmong(connection, shard, group)) left.delete(address.sessionHash);
    };
    // While this process checks one group, Postgres reads the next.
    await Promise.all([clear(client), this.database.apart(clear)]);
    return [...left.values()];
  }

  private async soundAmong(client: ClientBase, shard: number, group: readonly Candidate[]): Promise<Candidate[]> {
    const [queries, watermark] = [new SharedQueries(client), await this.watermarks.recent(shard)];
    await client.query('BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY');
    const ifSound = async (candidate: Candidate) => {
      const stored = await readStored(queries, this.projectors.pluggedIn, shard, candidate.address, watermark);
      return isSound(candidate, stored) ? [candidate] : [];
    };
    const sound = await Promise.all(group.map(ifSound));
    await client.query('COMMIT');
    return sound.flat();
  }
}
