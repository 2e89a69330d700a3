import { Injectable } from '@nestjs/common';
import { sessionView, timeOf } from '#contracts';
import { isSurelyKept, limits, ownerAddress, type Policy, redactionsOf, type Session, sessionHashOf } from '#domain';
import { Policies } from '#governance';
import { Diverged, Log, type Writers } from '#log';
import { type Listed, type ListedSession, type ListQuery, ProjectionLag } from '#projections';
import type { Call } from '#runtime';
import { jsonWithList } from '#wire';
import { ListCursor } from './list-cursor';

const cursors = new ListCursor('sessions', ['number', 'string']);

const bytesOf = (view: object) => Buffer.from(JSON.stringify(view));

/** What an owner's list and an admin's have in common. */
@Injectable()
export class SessionListing {
  constructor(
    private readonly lag: ProjectionLag,
    private readonly log: Log,
    private readonly policies: Policies,
  ) {}

  async list(
    { grant: { caller }, request }: Call<'sessions.list'>,
    writers: Writers,
    find: (query: Omit<ListQuery, 'includeErased'>) => Promise<Listed>,
  ) {
    const { prefix, label, availability, parent, roots, limit = limits.defaultPageItems } = request;
    const after = cursors.decode(request.after);
    const policy = await this.policies.of(caller);
    const caughtUp = await this.lag.caughtUp(writers);

    const nowMs = Date.now();
    const labels = label === undefined ? undefined : [label].flat();
    const { sessions: found, checkpoints } = await find({
      window: policy.retention,
      nowMs,
      limit: limit + 1,
      after,
      prefix,
      labels,
      availability,
      parent,
      roots,
      forkedFrom: request.forked_from,
    });
    const missed = await this.lag.mayHaveMissed(checkpoints);
    const stale = !caughtUp || missed;
    const preview = (listed: ListedSession, session: Session | null) =>
      request.include && { last_message: previewOf(listed, session, policy, nowMs) };
    const views = found.map((listed) => ({
      listed,
      // Spreading the view into another object would copy each of its members, slowly.
      view: Object.assign(
        sessionView(listed.session, policy, nowMs, caller.scopes.has('admin')),
        listed.intact ? null : { availability: 'unknown' as const },
        preview(listed, listed.session),
      ),
    }));
    const texts = views.map(({ view }) => bytesOf(view));
    const { items, ...paging } = cursors.page(views, Math.min(limit, fitting(texts)), ({ listed }) => listed.place);
    const sessions: Buffer[] = [];
    // One at a time: each check fetches a commit, which can be megabytes.
    for (const [index, { listed, view }] of items.entries()) {
      const current = !stale && listed.intact ? listed.session : await this.currentOf(listed, missed);
      if (current === listed.session) sessions.push(texts[index] as Buffer);
      else if (current !== 'erased') sessions.push(bytesOf({ ...view, ...preview(listed, current) }));
    }
    return jsonWithList({}, 'sessions', sessions, { ...paging, stale });
  }

  /**
   * A stale list may be out of date in anything but this: what is removed is hidden at once. Null if the log cannot say
   * how the session stands.
   */
  private async currentOf(listed: ListedSession, missed: boolean): Promise<Session | 'erased' | null> {
    const { attributes } = listed.session;
    const address = {
      ...ownerAddress(attributes.tenant, attributes.principal),
      sessionHash: sessionHashOf(attributes),
    };
    const head = await this.log.head(address).catch((error: unknown) => {
      // One damaged session must not take the list with it.
      if (!(error instanceof Diverged)) throw error;
    });
    if (!head) return null;
    const now = head.session?.attributes;
    if (now?.incarnation === attributes.incarnation)
      return (now.erasure?.commit ?? 0) > (attributes.erasure?.commit ?? 0) ? 'erased' : head.session;
    // The log has no such incarnation: it has forgotten that, or else lost it.
    return missed || head.position > listed.position ? 'erased' : null;
  }
}

/** `session` is the latest that is known of the listed one. */
function previewOf(listed: ListedSession, session: Session | null, policy: Policy, nowMs: number) {
  const { lastMessage, intact } = listed;
  if (!lastMessage || !intact || !session || lastMessage.seq <= session.attributes.removed.throughSeq) return null;
  if (redactionsOf(session) !== redactionsOf(listed.session)) return null;
  const { seq, atMs, role, text } = lastMessage;
  return isSurelyKept(session, lastMessage, policy.retention, nowMs) ? { seq, at: timeOf(atMs), role, text } : null;
}

/** How many from the front fit in a page. With the largest labels, a full one would not fit in a NATS message. */
function fitting(items: readonly Buffer[]): number {
  let bytes = 0;
  const tooMany = items.findIndex((item) => (bytes += item.length) > limits.pageBytes);
  return tooMany === -1 ? items.length : tooMany;
}
