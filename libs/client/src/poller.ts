import type { Caller, Fields } from './caller';
import { isSessionlogError } from './errors';
import { decodePage } from './event-codec';
import type { Operation } from './transport/operations';
import type { EventPage, EventQuery, Frame } from './types/events';
import type { Generation, GenerationList, LeaseList, LeaseView } from './types/sessions';
import { sleep } from './waiting';

/** Makes the frames of a live stream out of reads, for NATS. One instance outlasts reconnections. */
export class Poller {
  /** The last generation announced. Undefined until the backlog of an existing session has been read. */
  private generation: number | undefined;
  private leaseState: string | undefined;

  constructor(
    private readonly caller: Caller,
    private readonly ref: string,
    private readonly pauseMs: number,
    private readonly named: boolean,
  ) {}

  async *frames({ raw, ...query }: EventQuery & Pick<Fields, 'getToken'>): AsyncGenerator<Frame> {
    const { principal, signal, getToken } = query;
    const session = { ref: this.ref, principal, signal, getToken };
    let caughtUp = false;
    for (;;) {
      // Asked first and told last, so that a lease's end never overtakes its holder's events.
      const lease = this.named ? await this.currentLease(session) : undefined;
      const text = await this.caller.text('events.read', { ...query, ref: this.ref, limit: 500 });
      const { events, ...page } = decodePage<EventPage>(text, 'events', raw);
      for (const event of events) {
        yield* this.rolledUpTo(event.generation, session);
        yield { kind: 'event', event };
      }
      if (page.next_cursor) Object.assign(query, { after: page.next_cursor, from_seq: undefined });
      if (page.has_more) continue;

      this.generation ??= page.generation ?? undefined;
      yield* this.rolledUpTo(page.generation ?? 0, session);
      if (lease && lease.state !== this.leaseState) {
        this.leaseState = lease.state;
        yield lease.frame;
      }
      if (!caughtUp) yield { kind: 'caught_up', page };
      caughtUp = true;
      await sleep(this.pauseMs, signal);
    }
  }

  private async *rolledUpTo(generation: number, session: Fields): AsyncGenerator<Frame> {
    if (!this.named || this.generation === undefined || generation <= this.generation) return;
    let previous: Generation | undefined;
    let list: GenerationList | undefined;
    do {
      list = await this.lookUp('session.generations', { ...session, limit: 500, after: list?.next_cursor });
      for (const entry of list?.generations ?? []) {
        if (entry.generation > this.generation && entry.generation <= generation) {
          this.generation = entry.generation;
          const reason = previous?.generation === entry.generation - 1 ? previous.reason : null;
          yield { kind: 'rolled', session_id: entry.session_id, generation: entry.generation, reason };
        }
        previous = entry;
      }
    } while (list?.has_more);
    this.generation = generation;
  }

  private async currentLease(session: Fields): Promise<{ state: string; frame: Frame }> {
    const view = await this.lookUp<{ lease: LeaseView | null }>('session.get', session);
    const list = view && (await this.lookUp<LeaseList>('session.leases', { ...session, limit: 2 }));
    const lease = view?.lease ?? null;
    const [latest, before] = list?.leases ?? [];
    const reason = latest?.reason ?? before?.reason ?? null;
    return { state: `${latest?.epoch} ${lease !== null}`, frame: { kind: 'lease', lease, reason } };
  }

  /** The session may not exist yet, and a read token may read nothing but events. */
  private async lookUp<Answer>(operation: Operation, fields: Fields): Promise<Answer | undefined> {
    try {
      return await this.caller.json<Answer>(operation, fields);
    } catch (error) {
      if (isSessionlogError(error, 'NOT_FOUND', 'PERMISSION_DENIED')) return undefined;
      throw error;
    }
  }
}
