import { Injectable } from '@nestjs/common';
import type { AppendRequest } from '#contracts';
import { limits, Outage, Refused, type SessionKey } from '#domain';
import { hashIdempotencyKey, InFlight } from '#log';
import { Platform, Storage } from '#runtime';
import { type AppendReceipt, planCommit, type Waiting } from './plan-commit';
import { RecentKeys } from './recent-keys';

interface Queued extends Waiting {
  /** `Infinity` for one that is to have a commit of its own. */
  readonly bytes: number;
  readonly resolve: (receipt: AppendReceipt | Promise<AppendReceipt>) => void;
  readonly reject: (error: unknown) => void;
}

const MOST_QUEUED = 2000;
const JOINED_BYTES = 512 * 1024;
/** The longest JSON escape. */
const LABEL_BYTES_PER_CHAR = 6;
const PROJECTED_TIMEOUT_MS = 8000;

/** Appends to one session wait in a queue, and all that wait when the session is free go into one commit. */
@Injectable()
export class Appends {
  private readonly queues = new InFlight<string, Queued[]>();

  constructor(
    private readonly platform: Platform,
    private readonly storage: Storage,
    private readonly keys: RecentKeys,
  ) {}

  append(key: SessionKey, request: AppendRequest): Promise<AppendReceipt> {
    return new Promise((resolve, reject) => {
      const keyHash = request.idempotency_key === undefined ? null : hashIdempotencyKey(request.idempotency_key);
      const queued = { request, keyHash, bytes: mostBytesOf(request), resolve, reject };
      const queue = this.queues.get(key.sessionHash);
      if (!queue) void this.drain(key, [queued]);
      else if (queue.length < MOST_QUEUED) queue.push(queued);
      else reject(new Outage('Too many appends are waiting for this session. Nothing was stored.'));
    });
  }

  private async drain(key: SessionKey, queue: Queued[]): Promise<void> {
    this.queues.set(key.sessionHash, queue);
    while (queue.length > 0) {
      const group = queue.splice(0, joinable(queue));
      try {
        queue.unshift(...(await this.commit(key, group)));
      } catch (error) {
        // A quota refuses the whole commit, though some of these may fit, or have been stored before.
        if (error instanceof Refused && group.length > 1)
          queue.unshift(...group.map((each) => ({ ...each, bytes: Infinity })));
        else for (const { reject } of group) reject(error);
      }
    }
    this.queues.delete(key.sessionHash);
  }

  /** Answers those of the group that it can, and returns the rest, which need a commit of their own. */
  private async commit(key: SessionKey, group: Queued[]): Promise<Queued[]> {
    const written = await this.storage.writer.write(key, (head, context) =>
      planCommit(key, head, context, group, (keyHashes) => this.keys.find(key, head, keyHashes)),
    );
    const { outcomes, receipts } = written.result;
    this.keys.noteWrite(key, written, receipts);

    outcomes.forEach((outcome, index) => {
      const { request, resolve, reject } = group[index] as Queued;
      if ('error' in outcome) return reject(outcome.error);
      if (request.durability !== 'projected') return resolve(outcome.receipt);
      resolve(this.projected(key, outcome.position ?? written.after.position, written.era).then(() => outcome.receipt));
    });
    return group.slice(outcomes.length);
  }

  private async projected(key: SessionKey, position: number, era: number): Promise<void> {
    const { progress, heads, guard } = this.storage;
    const reached = await progress.reached(this.platform.log.shardOf(key), position, PROJECTED_TIMEOUT_MS);
    // After a reconnect, the commit that Postgres has at this position may be another. The projector also passes over
    // those of a session that is set aside, so that must have been mended.
    if (reached && !heads.isKnownSound(key)) await heads.load(key);
    if (!reached || era !== guard.era) throw new Outage('The log has the events, but Postgres has not confirmed them.');
  }
}

function mostBytesOf({ events }: AppendRequest): number {
  let bytes = 0;
  for (const { type, role = '', id = '', data } of events) {
    bytes += data.length + (type.length + role.length + id.length) * LABEL_BYTES_PER_CHAR;
  }
  return bytes;
}

/** How many from the front of the queue fit in one commit. The first always does. */
function joinable(queue: readonly Queued[]): number {
  let [bytes, events] = [0, 0];
  const tooMany = queue.findIndex((queued) => {
    bytes += queued.bytes;
    events += queued.request.events.length;
    return bytes > JOINED_BYTES || events > limits.eventsPerRequest;
  });
  return tooMany === -1 ? queue.length : Math.max(1, tooMany);
}
