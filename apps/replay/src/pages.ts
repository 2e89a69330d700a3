import { Injectable } from '@nestjs/common';
import { type EventFilter, filterOf, type PageHead, pageHead } from '#contracts';
import {
  availabilityOf,
  BEYOND,
  type Cursor,
  cursorAt,
  denied,
  historyLost,
  invalid,
  isCursorOf,
  isInHistory,
  limits,
  parseCursor,
  type Policy,
  Refused,
  resume,
  type SessionKey,
  type Span,
} from '#domain';
import { Policies } from '#governance';
import type { Chain } from '#log';
import { Histories, type History } from '#projections';
import type { Call } from '#runtime';
import type { RenderedEvent } from '#wire';
import { collectEvents, likelyQuery, type Wanted } from './collect-events';
import { ALL_GENERATIONS, confine, type Generations, sessionFor, spanOf } from './generation-span';

type ReadCall = Call<'events.read'>;
type PageRequest = Omit<ReadCall['request'], 'ref'>;

/** How the routes that share the page differ. */
export interface Reading {
  /** A reader who resumes must hear of a gap as an error. One who looks back is told in `missing`. */
  readonly purpose: 'resume' | 'look_back';
  readonly onlyType?: string;
  readonly generations?: Generations;
  readonly mostBytes?: number;
}

export interface Page {
  readonly head: PageHead;
  readonly events: RenderedEvent[];
  readonly tail: { readonly next_cursor: string | null; readonly has_more: boolean };
  /** Of the generations that were asked for. */
  readonly span: Pick<Span, 'fromSeq' | 'toSeq'> & { readonly firstGeneration: number };
}

/** Room for all of a page but its events. */
const PAGE_HEAD_BYTES = 4096;

@Injectable()
export class Pages {
  constructor(
    private readonly histories: Histories,
    private readonly policies: Policies,
  ) {}

  /** `use` runs while the history can still be asked about the same moment. */
  async read<T>(
    call: ReadCall,
    reading: Reading,
    use: (page: Page, history: History | null, chain: Chain) => Promise<T> | T,
  ): Promise<T> {
    const key = call.grant.session;
    const cursor = ownCursor(key, call.request);
    const policy = await this.policies.of(key);

    const work = async (history: History | null, chain: Chain) => {
      const confined = confine(call.grant.caller.readGrant, history?.session, call.request.generation);
      if (history) {
        const generations = confined ?? reading.generations ?? generationsOf(call.request, reading);
        return use(
          await readPage(history, policy, call.request, cursor, Object.assign({}, reading, { generations })),
          history,
          chain,
        );
      }
      if (cursor) throw new Refused(historyLost);
      const head = pageHead(key.ref, null, policy, Date.now());
      const span = { fromSeq: 1, toSeq: 0, firstGeneration: 1 };
      return use({ head, events: [], tail: { next_cursor: null, has_more: false }, span }, null, chain);
    };
    return this.histories.read(key, work, {
      nonceSeq: cursor?.seq,
      commits: likelyQuery(nextSeqOf(call.request, cursor), wantedBy(call.request, reading)),
    });
  }
}

export async function readPage(
  history: History,
  policy: Policy,
  request: PageRequest,
  cursor: Cursor | null,
  reading: Reading & { readonly generations: Generations },
): Promise<Page> {
  const { key, nowMs } = history;
  const session = sessionFor(history, reading.generations);
  const { order = 'asc', from_seq } = request;
  const cursorOf = async (seq: number, offset = 0) =>
    cursorAt(key.sessionHash, session.attributes.incarnation, {
      seq: seq + offset,
      nonce: (await history.nonceAt(seq)) ?? 0,
    });

  const pastTheEnd = order === 'asc' && (from_seq ?? 0) > session.counters.lastSeq + 1;
  if (pastTheEnd || (cursor && !isInHistory(cursor, session, await history.nonceAt(cursor.seq))))
    throw new Refused(historyLost);

  const span = await spanOf(history, reading.generations);
  const goneThroughSeq = Math.min(await history.goneThroughSeq(policy.retention), session.counters.lastSeq);
  const nextSeq = nextSeqOf(request, cursor);
  const { range, gap } = resume(span, goneThroughSeq, order, nextSeq);
  if (gap && reading.purpose === 'resume') {
    const { missing, resumeSeq } = gap;
    const detail = `Events ${missing.from_seq} to ${missing.to_seq} are gone. Read on from resume_cursor to accept that.`;
    throw new Refused({ code: 'DATA_LOSS', detail, missing, resume_cursor: await cursorOf(resumeSeq) });
  }

  const { events, passedSeq, hasMore } = await collectEvents(history, range, wantedBy(request, reading));

  // With nothing passed, the reader stands just before the range. Going backwards, no event may be there yet.
  const { lastSeq } = session.counters;
  const startCursor = () => {
    // Never past the generations that were asked for: of a gap beyond them, this page has said nothing.
    if (order === 'asc') return cursorOf(Math.min(range.fromSeq - 1, Math.max(span.toSeq, (nextSeq ?? 0) - 1)));
    return range.toSeq < lastSeq ? cursorOf(range.toSeq + 1) : cursorOf(lastSeq, BEYOND);
  };
  const lastEvent = events.at(-1);
  const next_cursor =
    lastEvent?.seq === passedSeq ? lastEvent.cursor : await (passedSeq === null ? startCursor() : cursorOf(passedSeq));
  const availability = availabilityOf(session.attributes, span, goneThroughSeq);
  return {
    head: pageHead(key.ref, { session, availability }, policy, nowMs),
    events,
    tail: { next_cursor, has_more: hasMore },
    span,
  };
}

/** The event that the reader asks for first, if it names one. */
function nextSeqOf({ order = 'asc', from_seq }: PageRequest, cursor: Cursor | null): number | null {
  return cursor ? cursor.seq + (order === 'asc' ? 1 : cursor.beyond ? 0 : -1) : (from_seq ?? null);
}

function wantedBy(request: PageRequest, { onlyType, mostBytes = limits.pageBytes - PAGE_HEAD_BYTES }: Reading): Wanted {
  const { order = 'asc', limit = limits.defaultPageItems } = request;
  return { order, limit, filter: narrow(filterOf(request), onlyType), mostBytes };
}

/** Looks nothing up, so the answer is the same whoever owns the cursor's session, and whether or not it exists. */
function ownCursor(key: SessionKey, { after, from_seq }: ReadCall['request']): Cursor | null {
  if (!after) return null;
  if (from_seq !== undefined) throw new Refused(invalid('Give either after or from_seq.'));
  const cursor = parseCursor(after);
  if (!cursor) throw new Refused(invalid('after is not a cursor.'));
  if (!isCursorOf(cursor, key.sessionHash)) throw new Refused(denied('The cursor belongs to another session.'));
  return cursor;
}

function generationsOf({ generation, after, from_seq }: ReadCall['request'], { purpose }: Reading): Generations {
  const asked = generation ?? (purpose === 'look_back' || after || from_seq ? 'all' : 'current');
  return asked === 'all' ? ALL_GENERATIONS : asked;
}

function narrow(filter: EventFilter | null, onlyType: string | undefined): EventFilter | null {
  if (onlyType === undefined) return filter;
  return { ids: filter?.ids, types: (filter?.types ?? [onlyType]).filter((type) => type === onlyType) };
}
