import { isSessionlogError, type SessionlogError } from '../../errors';
import type { Frame } from '../../types/events';
import type { LeaseView, SessionView } from '../../types/sessions';
import type { AdapterOptions } from '../shared/options';
import { keyOf, runKeyIn } from './keys';
import { EVENT } from './records';

type Session = AdapterOptions & { ref: string };

/** Time for a stopped run to store what it has. */
const GRACE_SECONDS = 10;
/** Left alone, a live stream would wait out any outage, and its caller with it. */
const CONNECT_ATTEMPTS = 6;

export async function viewOf({ client, principal, ref }: Session): Promise<SessionView | undefined> {
  try {
    return await client.getSession(ref, { principal });
  } catch (error) {
    if (isSessionlogError(error, 'NOT_FOUND')) return undefined;
    throw error;
  }
}

export async function leaseOf(session: Session): Promise<LeaseView | undefined> {
  return (await viewOf(session))?.lease ?? undefined;
}

/** The session's frames until this lease has ended. Of the events, only a run's start. */
export async function* framesDuring(
  { client, principal, ref }: Session,
  lease: LeaseView,
  options: { draft?: boolean; signal?: AbortSignal } = {},
): AsyncGenerator<Frame, void> {
  const onRetry = (error: SessionlogError, failuresInARow: number) => {
    if (failuresInARow >= CONNECT_ATTEMPTS) throw error;
  };
  const query = { ...options, principal, after: lease.start_cursor, type: EVENT.start, onRetry };
  try {
    for await (const frame of client.frames(ref, query)) {
      if (frame.kind === 'lease' && frame.lease?.holder !== lease.holder) return;
      yield frame;
    }
  } catch (error) {
    // An erasure takes the cursor, and ends the lease too.
    if (
      !isSessionlogError(error, 'DATA_LOSS') ||
      (await leaseOf({ client, principal, ref }))?.holder === lease.holder
    ) {
      throw error;
    }
  }
}

/** Waits until the run has ended, so that the next one can begin. False if there is none, or it is stopping already. */
export async function stopRun(session: Session, runId?: string): Promise<boolean> {
  const { client, principal, ref } = session;
  const lease = await leaseOf(session);
  if (!lease || (runId !== undefined && runKeyIn(lease.holder) !== keyOf(runId))) return false;

  const { stopping } = await client.stop(ref, { principal, epoch: lease.epoch, grace_seconds: GRACE_SECONDS });
  const frames = framesDuring(session, lease);
  while (!(await frames.next()).done);
  return stopping && !lease.stop_requested;
}
