import { EventType, type BaseEvent, type MessagesSnapshotEvent, type RunStartedEvent } from '@ag-ui/client';
import { decodeRecord } from '../shared/encoding';
import { wholeMirror, type MirroredEvent } from '../shared/mirror';
import { runKeyIn } from './keys';
import type { ThreadSession } from './options';
import { EVENT, type Records } from './records';
import { ThreadMessages } from './thread-messages';
import { ThreadState } from './thread-state';

export interface StoredRun {
  holder: string;
  runId: string;
  /** Absent while it is running, and if it never finished. Empty if it is redacted. */
  ending?: BaseEvent[];
}

/** What a thread's events add up to. */
export class Thread {
  readonly messages = new ThreadMessages();
  readonly state = new ThreadState();
  readonly runs: StoredRun[] = [];

  /** Throws a `HistoryError` unless the history is whole. */
  static async load(session: ThreadSession): Promise<Thread> {
    const thread = new Thread(session.ref);
    for (const event of (await wholeMirror(session, session.ref)).events) thread.add(event);
    return thread;
  }

  private constructor(private readonly ref: string) {}

  /** An agent with memory of its own may send redacted messages again. */
  withoutRedacted(event: BaseEvent): BaseEvent {
    if (event.type === EventType.MESSAGES_SNAPSHOT) {
      return { ...event, messages: this.messages.withoutRedacted((event as MessagesSnapshotEvent).messages) };
    }
    const input = event.type === EventType.RUN_STARTED && (event as RunStartedEvent).input;
    return input ? { ...event, input: { ...input, messages: this.messages.withoutRedacted(input.messages) } } : event;
  }

  private add(event: MirroredEvent): void {
    const id = event.id ?? '';
    switch (event.type) {
      case EVENT.start:
        this.runs.push({ holder: id, runId: this.read<'start'>(event)?.runId ?? runKeyIn(id) });
        break;
      case EVENT.said:
      case EVENT.message: {
        const [key = '', callKey] = id.split(' ');
        if (event.role === 'assistant' && !this.messages.has(key)) this.state.noteAnswer(key);
        const record = this.read<'message'>(event);
        if (record) this.messages.put(key, record.message);
        else this.messages.putRedacted(event.role ?? 'user', key, callKey);
        break;
      }
      case EVENT.removed:
        this.read(event);
        this.messages.remove(id);
        break;
      case EVENT.state: {
        const record = this.read<'state'>(event);
        if (record) this.state.apply(record.changes);
        else this.state.lose();
        break;
      }
      case EVENT.end: {
        const run = this.runs.at(-1);
        if (run?.holder === id) run.ending = this.read<'end'>(event)?.events ?? [];
      }
    }
  }

  /** Undefined if it is redacted. */
  private read<Kind extends keyof Records>(event: MirroredEvent): Records[Kind] | undefined {
    return event.redacted ? undefined : decodeRecord(this.ref, event);
  }
}
