import {
  ACTIVITY_HISTORY_METADATA,
  EventType,
  type BaseEvent,
  type Message,
  type RunFinishedEvent,
} from '@ag-ui/client';
import { isLegacyInterrupt, OpenRun } from './open-run';
import { piecesOf } from './pieces';
import type { StoredRun, Thread } from './thread';

const UNFINISHED = {
  type: EventType.RUN_ERROR,
  code: 'INCOMPLETE_STREAM',
  message: 'The run ended before its answer was stored.',
};

type Events = Generator<BaseEvent, void>;

/** Makes the events of one connection, which are a valid stream in whatever order these methods are called. */
export class Replay {
  private readonly open = new OpenRun();
  private hasBegun = false;

  constructor(private readonly threadId: string) {}

  /** Brings the client to the stored thread, whatever it had before. A run stays open for what follows. */
  *restore(thread: Thread, runId = thread.runs.at(-1)?.runId ?? this.open.runId ?? this.threadId): Events {
    if (thread.runs.length === 0 && !this.hasBegun) return;
    yield* this.open.closeParts();
    const isNew = !this.hasBegun;
    if (this.open.runId !== runId) yield* this.begin(runId);
    const stored = thread.messages.list();
    if (isNew && stored[0]) yield clearing(stored[0]);

    for (const [index, { messages, events }] of [...piecesOf(stored)].entries()) {
      // A second snapshot would replace the first, but a run's input adds to it.
      if (index === 0) yield { type: EventType.MESSAGES_SNAPSHOT, messages };
      else yield* this.begin(runId, messages);
      yield* events;
    }
    yield { type: EventType.STATE_SNAPSHOT, snapshot: thread.state.value };
  }

  live(event: BaseEvent): BaseEvent {
    return this.open.observe(event);
  }

  /** The thread, and how its last run ended. An interrupt stays open if the run that was to answer it failed. */
  *finish(thread: Thread): Events {
    const last = thread.runs.at(-1);
    const finished = thread.runs.findLast(({ ending }) => ending && ending.at(-1)?.type !== EventType.RUN_ERROR);
    const first = finished?.ending?.some(isInterrupt) ? finished : last;
    yield* this.restore(thread, first?.runId);
    if (first && last && first !== last) {
      yield* this.end(first);
      yield* this.begin(last.runId);
    }
    if (last) yield* this.end(last);
    yield* this.finishOpenRun();
  }

  private end({ ending = [UNFINISHED] }: StoredRun): BaseEvent[] {
    // A fork's events name the thread that it was copied from.
    const ids = { threadId: this.threadId, runId: this.open.runId };
    return ending.map((event) => this.live(event.type === EventType.RUN_FINISHED ? { ...event, ...ids } : event));
  }

  private *begin(runId: string, messages?: Message[]): Events {
    yield* this.finishOpenRun();
    this.hasBegun = true;
    const ids = { threadId: this.threadId, runId };
    const input = messages && { input: { ...ids, messages, tools: [], context: [] } };
    yield this.live({ type: EventType.RUN_STARTED, ...ids, ...input });
  }

  private *finishOpenRun(): Events {
    const { runId } = this.open;
    if (runId !== undefined) yield this.live({ type: EventType.RUN_FINISHED, threadId: this.threadId, runId });
  }
}

/**
 * Empties a client, whose own order would outlast a snapshot. It keeps its reasoning unless the snapshot has some, so
 * this has a blank with the id of the thread's first message, which then takes its place.
 */
function clearing({ id }: Message): BaseEvent {
  return {
    type: EventType.MESSAGES_SNAPSHOT,
    messages: [{ id, role: 'reasoning', content: '' }],
    metadata: { [ACTIVITY_HISTORY_METADATA]: { authoritativeActivityTypes: null } },
  };
}

function isInterrupt(event: BaseEvent): boolean {
  return isLegacyInterrupt(event) || (event as RunFinishedEvent).outcome?.type === 'interrupt';
}
