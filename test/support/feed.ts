/* eslint-disable @typescript-eslint/no-explicit-any -- specs look into answers freely */
import { available, ok, sessionPath, type User } from './api';
import { eventually } from './eventually';
import type { Stack } from './stack';
import { whileLocked } from './stored';

/** Follows the feed's cursor, as a worker would. */
export class FeedReader {
  constructor(
    readonly user: User,
    private readonly query: Record<string, unknown> = {},
    public cursor?: string,
  ) {}

  request = (more = {}) => this.user.get('/v1/feed', { ...this.query, after: this.cursor, ...more });

  /** All changes up to the present end. A 503 says to try again. */
  async drain(): Promise<any[]> {
    const changes = [];
    for (let more = true; more;) {
      const page = await ok(available(() => this.request()));
      changes.push(...page.changes);
      [this.cursor, more] = [page.next_cursor, page.has_more];
    }
    return changes;
  }
}

/** An event as its data, and any other change as its kind. */
export const outline = (changes: any[]) => changes.map(({ kind, event }) => (event ? event.data : kind));

export const redact = (user: User, ref: string, seqs: number[]) => ok(user.post(sessionPath(ref, '/redact'), { seqs }));

/** The first answer of a search that is not stale. */
export function searched(user: User, q: string, query = {}, path = '/v1/search'): Promise<any> {
  return eventually(async () => {
    const page = await ok(user.get(path, { q, ...query }));
    return !page.stale && page;
  });
}

/** Each hit as `ref#seq`, and one in a title as its ref. */
export const placesOf = ({ hits }: { hits: any[] }) => hits.map(({ ref, seq }) => (seq ? `${ref}#${seq}` : ref));

/** One projector stores nothing until `work` is over. It holds up every tenant: use a private stack. */
export function whilePaused<T>(stack: Stack, projector: 'sessions' | 'feed' | 'search', work: () => Promise<T>) {
  const table = projector === 'sessions' ? 'checkpoints' : `${projector}_checkpoints`;
  return whileLocked(stack, `BEGIN; SELECT FROM ${table} FOR UPDATE`, work);
}
