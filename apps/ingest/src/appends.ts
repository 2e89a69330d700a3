import { Injectable } from '@nestjs/common';
import type { Span } from '@opentelemetry/api';
import { InFlight } from '#broker';
import type { AppendReceipt, AppendRequest } from '#contracts';
import { limits, Outage, Refused, type SessionKey } from '#domain';
import { hashIdempotencyKey, Heads, Log, SessionWriter, type Write, WriteGuard, type Written } from '#log';
import { ProjectionLag } from '#projections';
import { currentSpan, inSpan, onBehalfOf } from '#shares';
import { type Admit, NamedBlobs, namesBlobs } from './named-blobs';
import { type AppendOutcome, planCommit, type Waiting } from './plan-commit';
import { RecentKeys } from './recent-keys';

interface Pending extends Waiting {
  readonly span: Span | undefined;
  readonly resolve: (receipt: AppendReceipt | Promise<AppendReceipt>) => void;
  readonly reject: (error: unknown) => void;
}

/** Appends that share one place in the writer's queue, and one commit if they can. */
interface Group {
  readonly appends: Pending[];
  bytes: number;
  events: number;
}

const JOINED_BYTES = 512 * 1024;
/** The longest JSON escape. */
const LABEL_BYTES_PER_CHAR = 6;
const BLOB_NAME_BYTES = 80;
const PROJECTED_TIMEOUT_MS = 8000;

/** Joins the appends that arrive while their session is being written. */
@Injectable()
export class Appends {
  /** For each session, the last group that still waits for its turn. */
  private readonly waiting = new InFlight<string, Group>();

  constructor(
    private readonly writer: SessionWriter,
    private readonly keys: RecentKeys,
    private readonly log: Log,
    private readonly heads: Heads,
    private readonly guard: WriteGuard,
    private readonly lag: ProjectionLag,
    private readonly blobs: NamedBlobs,
  ) {}

  append(key: SessionKey, request: AppendRequest): Promise<AppendReceipt> {
    return new Promise((resolve, reject) => {
      const keyHash = request.idempotency_key === undefined ? null : hashIdempotencyKey(request.idempotency_key);
      const [pending, bytes, events] = [
        { request, keyHash, span: currentSpan(), resolve, reject },
        mostBytesOf(request),
        request.events.length,
      ];
      const group = this.waiting.get(key.sessionHash);
      if (!group || group.bytes + bytes > JOINED_BYTES || group.events + events > limits.eventsPerRequest) {
        return this.enqueue(key, { appends: [pending], bytes, events });
      }
      group.appends.push(pending);
      group.bytes += bytes;
      group.events += events;
    });
  }

  private enqueue(key: SessionKey, group: Group): void {
    const close = () => this.waiting.get(key.sessionHash) === group && this.waiting.delete(key.sessionHash);
    this.waiting.set(key.sessionHash, group);
    const turn = (write: Write) => {
      close();
      const admit = this.blobs.admitting(key);
      return onBehalfOf(group.appends, 'joined appends', () => this.commit(key, group.appends, write, admit));
    };
    this.writer.inTurn(key, turn).catch((error: unknown) => {
      close();
      for (const { reject } of group.appends) reject(error);
    });
  }

  /** Answers them all, with as few commits as it takes. */
  private async commit(key: SessionKey, appends: readonly Pending[], write: Write, admit: Admit): Promise<void> {
    while (appends.length > 0) {
      try {
        const written = await write((head, context) =>
          planCommit(key, head, context, appends, {
            earlier: (waiting) => this.keys.find(key, head, waiting),
            admit: ({ request }) => admit(head.position, request.events),
            parent: ({ request }) => this.writer.parentFor(key, head.session, request.create),
          }),
        );
        this.keys.noteWrite(key, written, written.result.receipts);
        written.result.outcomes.forEach((outcome, index) => {
          const append = appends[index] as Pending;
          inSpan(append.span, () => this.answer(key, append, outcome, written));
        });
        appends = appends.slice(written.result.outcomes.length);
      } catch (error) {
        // A quota refuses the whole commit, though some of these may fit, or have been stored before.
        const oneByOne = error instanceof Refused && appends.length > 1;
        for (const each of appends) {
          if (oneByOne) await inSpan(each.span, () => this.commit(key, [each], write, admit));
          else each.reject(error);
        }
        return;
      }
    }
  }

  private answer(
    key: SessionKey,
    { request, resolve, reject }: Pending,
    outcome: AppendOutcome,
    written: Written<unknown>,
  ) {
    if ('error' in outcome) return reject(outcome.error);
    const { receipt, position = written.after.position } = outcome;
    const dropping =
      receipt.replayed && request.events.some(namesBlobs) && this.blobs.dropRepeated(key, request.events);
    const projecting = request.durability === 'projected' && this.projected(key, position, written.connectionEpoch);
    resolve(dropping || projecting ? Promise.all([dropping, projecting]).then(() => receipt) : receipt);
  }

  private async projected(key: SessionKey, position: number, connectionEpoch: number): Promise<void> {
    const reached = await this.lag.reached(this.log.shardOf(key), position, PROJECTED_TIMEOUT_MS);
    // After a reconnect, the commit that Postgres has at this position may be another. The projector also passes over
    // those of a session that is set aside, so that must have been mended.
    if (reached && !this.heads.isKnownSound(key)) await this.heads.load(key);
    if (!reached || connectionEpoch !== this.guard.connectionEpoch)
      throw new Outage('The log has the events, but Postgres has not confirmed them.');
  }
}

function mostBytesOf({ events }: AppendRequest): number {
  let bytes = 0;
  for (const { type, role = '', id = '', time = '', blobs, data_blob, data } of events) {
    bytes += ((blobs?.length ?? 0) + (data_blob ? 1 : 0)) * BLOB_NAME_BYTES;
    bytes += data.length + time.length + (type.length + role.length + id.length) * LABEL_BYTES_PER_CHAR;
  }
  return bytes;
}
