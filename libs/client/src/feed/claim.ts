import type { Caller } from '../caller';
import { isSessionlogError, SessionlogError } from '../errors';
import { limits } from '../limits';
import { Scope, sleep } from '../waiting';

const RELEASE_TIMEOUT_MS = 5_000;

interface Stuck {
  change_id?: string;
  error: string;
  attempts: number;
}

/** A handler may throw anything. */
function messageOf(error: unknown): string {
  const { message, name } = Object(error) as Partial<Error>;
  return [error, message, name].find((each): each is string => typeof each === 'string' && each !== '') ?? 'No message';
}

/** One worker's turn at a consumer. It saves the cursor, and finds out when another worker may have taken over. */
export class Claim {
  private readonly held: Scope;
  private stuck: Stuck | undefined;
  /** One commit at a time, so that an older cursor never lands after a later one. */
  private committing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly caller: Caller,
    private readonly names: { name: string; claim: string },
    /** All before it has been handled. Null at the start. */
    public cursor: string | null,
    private readonly ttlMs: number,
    signal: AbortSignal | undefined,
  ) {
    this.held = new Scope(signal);
  }

  /** Aborts when the turn is over. */
  get signal(): AbortSignal {
    return this.held.signal;
  }

  start(askedAt: number): void {
    this.extendFrom(askedAt);
    this.renewRegularly().catch(() => undefined);
  }

  /** Says that the worker gets on. */
  advance(): Promise<void> {
    this.stuck = undefined;
    return this.commit();
  }

  report(changeId: string | undefined, error: unknown, attempts: number): Promise<void> {
    const message = messageOf(error);
    const start = [...message.slice(0, 2 * limits.consumerErrorCodePoints)].slice(0, limits.consumerErrorCodePoints);
    this.stuck = { change_id: changeId, error: start.join('').replace(/[\p{Cc}\p{Cs}]/gu, ' '), attempts };
    return this.commit();
  }

  async release(): Promise<void> {
    this.held.close();
    // A claim that cannot be released runs out by itself.
    await this.send({ release: true, signal: AbortSignal.timeout(RELEASE_TIMEOUT_MS) }).catch(() => undefined);
  }

  /** Never fails: the next commit makes up for one that is lost, and a refusal ends the turn. */
  private commit(): Promise<void> {
    const committed = this.committing.then(async () => {
      const askedAt = Date.now();
      try {
        await this.send({ signal: this.signal });
        this.extendFrom(askedAt);
      } catch (error) {
        if (isSessionlogError(error) && !error.retryable) this.held.abort(error);
      }
    });
    this.committing = committed;
    return committed;
  }

  private send(fields: { signal: AbortSignal; release?: true }): Promise<string> {
    return this.caller.text('consumer.commit', { ...this.names, cursor: this.cursor, stuck: this.stuck, ...fields });
  }

  /** Counts from when the request left, so this side gives up before the server would let another worker in. */
  private extendFrom(askedAt: number): void {
    if (this.signal.aborted) return;
    const detail = 'The claim could not be renewed in time';
    const expired = () => new SessionlogError({ code: 'LEASE_EXPIRED', detail, retryable: false });
    this.held.setDeadline(askedAt + this.ttlMs - Date.now(), expired);
  }

  private async renewRegularly(): Promise<never> {
    for (;;) {
      await sleep(this.ttlMs / 3, this.signal);
      await this.commit();
    }
  }
}
