import type { Answers } from './api.generated';
import type { Caller, Fields } from './caller';
import { isSessionlogError } from './errors';
import { decodePage } from './event-codec';
import { limits } from './limits';
import { followingAfter } from './position';
import type { Operation } from './transport/operations';
import type { EventPage, EventQuery, Frame } from './types/events';
import type { Generation, GenerationList } from './types/sessions';
import { sleep } from './waiting';

/** Where a session's leases stand: the latest one, and whether it is still held. */
interface LeaseState {
  epoch: number;
  held: boolean;
}

/** As many ends as a live stream can tell of at once. */
const LEASES_PER_POLL = 8;

/** Makes the frames of a live stream out of reads, for NATS. One instance outlasts reconnections. */
export class Poller {
  /** The last generation announced. Undefined until the backlog of an existing session has been read. */
  private generation: number | undefined;
  private leaseState: LeaseState | undefined;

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
      const news = this.named ? await this.leaseNews(session) : undefined;
      const text = await this.caller.text('events.read', { ...query, ref: this.ref, limit: limits.pageItems });
      const { events, ...page } = decodePage<EventPage>(text, 'events', raw);
      for (const event of events) {
        yield* this.rolledUpTo(event.generation, session);
        yield { kind: 'event', event };
      }
      query = followingAfter(query, page.next_cursor);
      if (page.has_more) continue;

      this.generation ??= page.generation ?? undefined;
      yield* this.rolledUpTo(page.generation ?? 0, session);
      if (news) {
        this.leaseState = news.state;
        yield* news.frames;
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
      list = await this.lookUp('session.generations', {
        ...session,
        limit: limits.pageItems,
        after: list?.next_cursor,
      });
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

  /** The `lease` frames that a live stream would have sent since the last ones. */
  private async leaseNews(session: Fields): Promise<{ state: LeaseState; frames: Frame[] } | undefined> {
    const told = this.leaseState;
    const list = await this.lookUp('session.leases', { ...session, limit: LEASES_PER_POLL });
    const leases = list?.leases ?? [];
    const [latest] = leases;
    const state = { epoch: latest?.epoch ?? 0, held: latest?.reason === null };
    if (told?.epoch === state.epoch && told.held === state.held) return undefined;

    const firstUntold = told ? told.epoch + (told.held ? 0 : 1) : Infinity;
    const ended = leases.filter(({ epoch, reason }) => epoch >= firstUntold && reason !== null).reverse();
    const frames = ended.map(({ reason }): Frame => ({ kind: 'lease', lease: null, reason }));
    if (state.held) {
      const lease = (await this.lookUp('session.get', session))?.lease;
      // It has ended or changed hands between the two requests, which the next poll will show.
      if (!lease || lease.holder !== latest?.holder) return undefined;
      frames.push({ kind: 'lease', lease, reason: null });
    } else if (frames.length === 0 && (!told || told.held)) {
      frames.push({ kind: 'lease', lease: null, reason: latest?.reason ?? null });
    }
    return { state, frames };
  }

  /** The session may not exist yet. */
  private async lookUp<Name extends Operation>(operation: Name, fields: Fields): Promise<Answers[Name] | undefined> {
    try {
      return await this.caller.json(operation, fields);
    } catch (error) {
      if (isSessionlogError(error, 'NOT_FOUND')) return undefined;
      throw error;
    }
  }
}
