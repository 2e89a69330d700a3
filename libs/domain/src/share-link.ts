import { type Decision, record } from './change';
import { begin } from './deadlines';
import { eventsGone, type Excerpt } from './excerpt';
import { DAY_MS, limits, SECOND_MS } from './limits';
import { denied, noSuchSession } from './refusal';
import type { Attributes, Session, ShareLink } from './session';

/** What can end a share without a write to its session. */
export interface ShareTerms {
  readonly nowMs: number;
  readonly maxShareDays: number;
  /** The end of the second in which the principal's tokens were last revoked, or 0. */
  readonly revokedThroughMs: number;
  /** The shares whose own tokens were revoked. */
  readonly revokedIds?: readonly string[];
}

export interface CreateShareLink extends ShareTerms {
  readonly id: string;
  readonly ttlMs: number;
  readonly excerpt: Excerpt;
  /** The session as it was when the excerpt was found. */
  readonly seen: Attributes;
}

export const sharesForbidden = denied("The tenant's policy does not allow shares.");
export const shareEnded = denied('The share has ended.');

/** A policy that is shortened later cuts a share short, for as long as it is in force. */
export function shareEndMs(link: Pick<ShareLink, 'createdAtMs' | 'expiresAtMs'>, maxShareDays: number): number {
  return Math.min(link.expiresAtMs, link.createdAtMs + Math.ceil(maxShareDays * DAY_MS));
}

/** Those that the policy only suspends are among them, since they can come back. */
export function lastingShareLinks(
  links: readonly ShareLink[],
  { nowMs, revokedThroughMs, revokedIds }: Omit<ShareTerms, 'maxShareDays'>,
): ShareLink[] {
  return links.filter(
    (link) => link.expiresAtMs > nowMs && link.createdAtMs >= revokedThroughMs && !revokedIds?.includes(link.id),
  );
}

export function createShareLink(session: Session | null, command: CreateShareLink): Decision {
  if (command.maxShareDays === 0) return sharesForbidden;
  const { id, nowMs, excerpt, seen } = command;
  if (session?.attributes.incarnation !== seen.incarnation) return noSuchSession;
  const { title, removed, shareLinks } = session.attributes;
  if (excerpt.through.seq <= removed.throughSeq) return eventsGone(1, removed.throughSeq);

  const lasting = lastingShareLinks(shareLinks, command);
  if (lasting.length >= limits.shareLinks) {
    const detail = `A session may have ${limits.shareLinks} shares. End one first.`;
    return { code: 'TOO_LARGE', detail, limit: limits.shareLinks };
  }
  const ids = shareLinks.filter((link) => !lasting.includes(link)).map((link) => link.id);
  const change = ids.length > 0 ? record(begin(session, nowMs), { fact: 'unshared', ids }) : begin(session, nowMs);

  // A token's times are whole seconds.
  const createdAtMs = nowMs - (nowMs % SECOND_MS);
  const endMs = shareEndMs({ createdAtMs, expiresAtMs: createdAtMs + command.ttlMs }, command.maxShareDays);
  const expiresAtMs = Math.ceil(endMs / SECOND_MS) * SECOND_MS;
  const { generation, fromSeq, through } = excerpt;
  return record(change, {
    fact: 'shared',
    link: { id, generation, fromSeq, through, title, createdAtMs, expiresAtMs },
  });
}

export function endShareLink(session: Session | null, { nowMs, id }: { nowMs: number; id: string }): Decision {
  if (!session) return noSuchSession;
  if (!findShareLink(session, id)) return { code: 'NOT_FOUND', detail: 'The session has no share with this id.' };
  return record(begin(session, nowMs), { fact: 'unshared', ids: [id] });
}

export function findShareLink({ attributes }: Session, id: string): ShareLink | undefined {
  return attributes.shareLinks.find((link) => link.id === id);
}

/** The session as a share's reader knows it: one that ends with the last shared event. */
export function frozenAt(
  { attributes, counters }: Session,
  { title, generation, fromSeq, through }: ShareLink,
): Session {
  return {
    attributes: { ...attributes, title, hold: null, generationStart: { firstSeq: fromSeq, atMs: 0, reason: null } },
    counters: { ...counters, generation, lastSeq: through.seq, nonce: through.nonce },
  };
}
