import { limits } from './limits';

/** At three bytes a character, the most that UTF-8 needs, still well inside one request. */
const BATCH_CHARS = 1024 * 1024;

/** As many JSON texts from `start` on as go in one request. One that is larger than a batch goes alone. */
export function batchFrom(texts: readonly string[], start = 0): string[] {
  const batch = texts.slice(start, start + limits.eventsPerRequest);
  let chars = 0;
  const firstTooMany = batch.findIndex(({ length }, index) => (chars += length) > BATCH_CHARS && index > 0);
  return firstTooMany === -1 ? batch : batch.slice(0, firstTooMany);
}

export function charsIn(texts: readonly string[]): number {
  return texts.reduce((sum, { length }) => sum + length, 0);
}
