import { untraced } from './shared-work';

/**
 * Runs `work` one call at a time, for any number of callers. Each gets the result of a run that began after it asked,
 * which it shares with all who asked meanwhile.
 */
export function coalesced<T>(work: () => Promise<T>): () => Promise<T> {
  let running: Promise<T> | null = null;
  let next: Promise<T> | null = null;
  const start = () => {
    next = null;
    return (running = untraced(work).finally(() => (running = null)));
  };
  return () => next ?? (running ? (next = running.then(start, start)) : start());
}
