import { badResponse, invalidRequest, isSessionlogError, type SessionlogError } from './errors';
import { limits } from './limits';
import { afterPage, goneThrough } from './position';
import type { MessagePage, ReadQuery, SeqRange, SessionEvent } from './types/events';
import type { Availability, Reason, Retention } from './types/sessions';

export interface HistoryOptions<Raw extends boolean = boolean> extends ReadQuery<Raw> {
  /** The most messages to return, over all pages. Default: all. */
  limit?: number;
}

export interface History<Event = SessionEvent> {
  /** Only `retained` means that nothing is missing. With `unknown`, `messages` is empty and proves nothing. */
  availability: Availability;
  reason: Reason | null;
  missing: SeqRange | null;
  title: string | null;
  session_started_at: string | null;
  retention: Retention;
  /** How many events were ever redacted. All of `messages` show that many. */
  redactions: number;
  messages: Event[];
  next_cursor: string | null;
  /** True only if `limit` cut it short. */
  has_more: boolean;
  /** The failure behind an `unknown`, if there was one. */
  error?: SessionlogError;
}

const UNKNOWN_RETENTION: Retention = { policy: 'unknown', message_ttl_days: null, retained_since: null, source: null };

export async function readHistory(
  readPage: (query: ReadQuery) => Promise<MessagePage>,
  { limit = Infinity, ...query }: HistoryOptions,
): Promise<History> {
  if (!(limit >= 1)) throw invalidRequest('limit must be 1 or more');
  const messages: SessionEvent[] = [];
  let worst: MessagePage | undefined;
  const first = query;
  try {
    for (;;) {
      const page = await readPage({ ...query, limit: Math.min(limits.pageItems, limit - messages.length) });
      const unavailable = historyIfUnknown(page);
      if (unavailable) return unavailable;
      // The pages before still hold what has been redacted since.
      if (worst && worst.redactions !== page.redactions) return await readHistory(readPage, { ...first, limit });
      messages.push(...page.messages);
      // Between pages events can age out, and a hold or a longer window can bring back some that were passed over.
      if (!worst || goneThrough(page) >= goneThrough(worst)) worst = page;
      if (!page.has_more || messages.length >= limit) {
        const { availability, reason, missing } = worst;
        const { title, session_started_at, retention, redactions, next_cursor, has_more } = page;
        const about = { title, session_started_at, retention, redactions };
        return { availability, reason, missing, ...about, messages, next_cursor, has_more };
      }
      if (page.next_cursor === query.after) throw badResponse('The cursor does not advance');
      query = afterPage(query, page);
    }
  } catch (error) {
    query.signal?.throwIfAborted();
    if (!isSessionlogError(error)) throw error;
    // These are the caller's to fix, and say nothing about the history.
    if (['INVALID_REQUEST', 'UNAUTHENTICATED', 'PERMISSION_DENIED', 'NOT_FOUND'].includes(error.code)) throw error;
    const given = error.problem.code === 'UNAVAILABLE' ? error.problem.reason : undefined;
    return { ...unknown(given ?? 'query_failed'), error };
  }
}

function historyIfUnknown({ availability, reason, retention }: Partial<MessagePage>): History | undefined {
  if (availability === 'unknown') return unknown(reason ?? 'query_failed', retention);
  if (!['retained', 'partial', 'aged_out'].includes(availability ?? '') || typeof retention?.policy !== 'string') {
    throw badResponse('The page does not say what is available');
  }
  return ['window', 'never_prune'].includes(retention.policy) ? undefined : unknown('boundary_unavailable');
}

function unknown(reason: Reason, retention?: Retention): History {
  return {
    availability: 'unknown',
    reason,
    missing: null,
    title: null,
    session_started_at: null,
    retention: retention ?? { ...UNKNOWN_RETENTION },
    redactions: 0,
    messages: [],
    next_cursor: null,
    has_more: false,
  };
}
