import { FORK_ABANDONED_MS } from './fork';
import { SECOND_MS } from './limits';
import { awaitsConfirmation } from './parent';
import type { Session } from './session';

/** Doing these twice is harmless, so the request that began one need not have failed. */
const HEAD_START_MS = 5 * SECOND_MS;

/** When a sweep is to finish what takes several commits, in case its request was cut off. Null if there is nothing. */
export function unfinishedDueAtMs(session: Session): number | null {
  const { cascade, forkingAtMs, createdAtMs } = session.attributes;
  if (forkingAtMs !== null) return forkingAtMs + FORK_ABANDONED_MS;
  if (awaitsConfirmation(session)) return createdAtMs + HEAD_START_MS;
  return cascade && cascade.atMs + HEAD_START_MS;
}
