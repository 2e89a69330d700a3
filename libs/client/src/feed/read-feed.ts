import type { Caller } from '../caller';
import { badResponse } from '../errors';
import { decodeObject } from '../event-codec';
import { childTexts, memberText } from '../json-text';
import type { EventOf, RawEvent } from '../types/events';
import type { FeedPage, FeedQuery } from '../types/feed';

export async function readFeed<Raw extends boolean>(
  caller: Caller,
  { raw, ...query }: FeedQuery<Raw>,
): Promise<FeedPage<EventOf<Raw>>> {
  const text = await caller.text('feed.read', { ...query });
  const page = decodeObject(text) as unknown as FeedPage<EventOf<Raw>>;
  if (!Array.isArray(page.changes) || typeof page.next_cursor !== 'string')
    throw badResponse('The answer is not a page of changes');
  const texts = raw ? childTexts(memberText(text, 'changes') ?? '') : [];
  texts.forEach((changeText, index) => {
    const change = page.changes[index];
    if (change?.kind === 'event')
      (change.event as RawEvent).raw = memberText(memberText(changeText, 'event') ?? '', 'data') ?? 'null';
  });
  return page;
}
