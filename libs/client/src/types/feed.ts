import type * as api from '../api.generated';
import type { CallOptions, SessionEvent, SessionOptions } from './events';
import type { FieldsOf, Paging } from './sessions';

export type { ConsumerList, SearchPage } from '../api.generated';

/** Narrow it by `kind`. */
export type Change<Event = SessionEvent> =
  Exclude<api.Change, { kind: 'event' }> | (Omit<Extract<api.Change, { kind: 'event' }>, 'event'> & { event: Event });

export type ChangeKind = Change['kind'];

export interface FeedFilter<Raw extends boolean = boolean> {
  kind?: ChangeKind | readonly ChangeKind[];
  /** Narrows the kind `event`, and leaves the others alone. */
  type?: string | readonly string[];
  /** Changes in one page. Default: 100. */
  limit?: number;
  /** Adds `raw` to each event, for numbers that JavaScript would round. */
  raw?: Raw;
}

export interface FeedQuery<Raw extends boolean = boolean> extends FeedFilter<Raw>, CallOptions {
  /** A cursor, or `now`. Default: the oldest change that is retained. */
  after?: string | null;
  /** How long to wait if there is no change, up to 30. Default: 0. */
  wait_seconds?: number;
}

export interface FeedPage<Event = SessionEvent> extends Omit<api.FeedPage, 'changes'> {
  changes: Change<Event>[];
}

export type ConsumerStatus = api.ConsumerList['consumers'][number];

export type SearchQuery = Paging & SessionOptions & Pick<FieldsOf<'search'>, 'prefix' | 'label'> & { ref?: string };

export type SearchHit = api.SearchPage['hits'][number];
