import { EventType, type BaseEvent } from '@ag-ui/client';
import type { LeaseView } from '../../types/sessions';
import { framesDuring, leaseOf } from './leases';
import { isLegacyInterrupt } from './open-run';
import type { ThreadSession } from './options';
import { Replay } from './replay';
import { Thread } from './thread';

/**
 * The thread, then its run as it happens. A draft may be cut short or lost, so the stream always ends with what was
 * stored, in snapshots that replace what the client has.
 */
export async function* connect(session: ThreadSession, signal: AbortSignal): AsyncGenerator<BaseEvent, void> {
  const replay = new Replay(session.threadId);
  let overHolder: string | undefined;
  for (;;) {
    const lease = await leaseOf(session);
    if (lease) {
      yield* follow(session, lease, replay, signal);
      overHolder = lease.holder;
      continue;
    }
    const thread = await Thread.load(session);
    const last = thread.runs.at(-1);
    if (!last || last.ending || last.holder === overHolder) return yield* replay.finish(thread);
    // A run without an end has crashed, or began only after the lease was looked for. Looking again tells which.
    overHolder = last.holder;
  }
}

async function* follow(
  session: ThreadSession,
  lease: LeaseView,
  replay: Replay,
  signal: AbortSignal,
): AsyncGenerator<BaseEvent, void> {
  let thread: Thread | undefined;
  const runOf = (loaded?: Thread) => loaded?.runs.find(({ holder }) => holder === lease.holder);

  for await (const frame of framesDuring(session, lease, { draft: true, signal })) {
    // A run stores its input after it has taken the lease, and before its first chunk.
    if (frame.kind !== 'lease' && !runOf(thread)) {
      thread = await Thread.load(session);
      yield* replay.restore(thread);
    } else if (frame.kind === 'redacted') thread = await Thread.load(session);

    // Once the answer is stored the client may have it, and the chunks would add it again.
    const run = runOf(thread);
    if (!thread || !run || run.ending) continue;
    if (frame.kind !== 'draft' || frame.epoch !== lease.epoch) continue;
    for (const event of frame.chunks as BaseEvent[]) {
      if (isWantedLive(event, thread)) yield replay.live(thread.withoutRedacted(event));
    }
  }
}

/** An interrupt comes with the run's ending. */
function isWantedLive(event: BaseEvent, thread: Thread): boolean {
  const isState = event.type === EventType.STATE_SNAPSHOT || event.type === EventType.STATE_DELTA;
  return isState ? !thread.state.isLost : !isLegacyInterrupt(event);
}
