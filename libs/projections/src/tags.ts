import { isRedacted } from '#domain';
import type { Commit, EventSpan } from '#log';

export const STAND_IN_TAG = 1;
/** Of a commit that records one. */
export const REDACTION_TAG = 2;

/** Two values may share a tag, so a tag only rules commits out. The events themselves decide the rest. */
export function tagOf(kind: 'type' | 'id', value: string): number {
  let tag = kind === 'type' ? 0x811c9dc5 : 0x050c5d1f;
  for (let i = 0; i < value.length; i++) tag = Math.imul(tag ^ value.charCodeAt(i), 0x01000193);
  return tag;
}

export function tagsOf(commit: Commit): number[] {
  const tags = new Set<number>();
  let previous: EventSpan | undefined;
  for (const span of commit.eventSpans()) {
    if (previous && commit.sameLabel(previous, span)) continue;
    previous = span;
    const { type, id } = commit.label(span);
    tags.add(tagOf('type', type));
    if (id !== undefined) tags.add(tagOf('id', id));
  }
  if (commit.seal) tags.add(STAND_IN_TAG);
  if (commit.facts.some(isRedacted)) tags.add(REDACTION_TAG);
  return [...tags];
}
