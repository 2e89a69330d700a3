import { limits } from './limits';
import type { Refusal } from './refusal';
import type { EndedLease } from './session';

/** How far a draft has come. `bytes` are those of its chunks' JSON. */
export interface DraftSize {
  readonly nextIndex: number;
  readonly bytes: number;
}

/** Those of a request's chunks that the draft does not have yet, and its size with them. */
export function extendDraft(
  { nextIndex, bytes }: DraftSize,
  firstIndex: number,
  given: readonly Buffer[],
): (DraftSize & { readonly chunks: readonly Buffer[] }) | Refusal {
  if (firstIndex > nextIndex) {
    const detail = `first_index is ${firstIndex}, but the draft has ${nextIndex} chunks. Send it again from there.`;
    return { code: 'DRAFT_GAP', detail, next_index: nextIndex };
  }
  const chunks = given.slice(nextIndex - firstIndex);
  const total = chunks.reduce((sum, { length }) => sum + length, bytes);
  if (total <= limits.draftBytes) return { chunks, nextIndex: nextIndex + chunks.length, bytes: total };
  return { code: 'TOO_LARGE', detail: `A draft may have ${limits.draftBytes} bytes.`, limit: limits.draftBytes };
}

/** Whether the draft of a lease that has ended may still be read. It may be in memory for a little longer. */
export function outlivesLease({ endedAtMs, reason }: EndedLease, ttlMs: number, nowMs: number): boolean {
  return reason !== 'erased' && nowMs < endedAtMs + ttlMs;
}
