import { EventType, type BaseEvent, type RunStartedEvent, type StepStartedEvent } from '@ag-ui/client';
import { createRunEventFinalizer } from '@copilotkit/runtime/v2';

type Finalizer = ReturnType<typeof createRunEventFinalizer>;

export const isTerminal = ({ type }: BaseEvent): boolean =>
  type === EventType.RUN_FINISHED || type === EventType.RUN_ERROR;

/** How agents from before AG-UI's own interrupts ask for an answer. */
export const isLegacyInterrupt = (event: BaseEvent): boolean =>
  event.type === EventType.CUSTOM && event.name === 'on_interrupt';

/** Keeps track of what a stream has begun and not ended. Clients refuse a run that finishes with any of it open. */
export class OpenRun {
  /** Undefined between runs. */
  runId: string | undefined;
  private finalizer: Finalizer = createRunEventFinalizer();
  /** CopilotKit's finalizer leaves steps open. */
  private readonly stepEnds = new Map<string, BaseEvent>();

  observe(event: BaseEvent): BaseEvent {
    if (event.type === EventType.RUN_STARTED) {
      this.runId = (event as RunStartedEvent).runId;
      this.finalizer = createRunEventFinalizer();
    } else if (isTerminal(event)) {
      this.runId = undefined;
      this.stepEnds.clear();
    } else if (event.type === EventType.STEP_STARTED || event.type === EventType.STEP_FINISHED) {
      const { stepName, subagentRunId } = event as StepStartedEvent;
      const key = JSON.stringify([stepName, subagentRunId]);
      if (event.type === EventType.STEP_FINISHED) this.stepEnds.delete(key);
      else this.stepEnds.set(key, { type: EventType.STEP_FINISHED, stepName, ...(subagentRunId && { subagentRunId }) });
    }
    this.finalizer.observe(event);
    return event;
  }

  /** Ends the run as CopilotKit's runners do: a call without a result gets one, and the last event is terminal. */
  cutShort(options: Parameters<Finalizer['finalize']>[0]): BaseEvent[] {
    const events = [...this.stepEnds.values(), ...this.finalizer.finalize(options)];
    this.stepEnds.clear();
    this.finalizer = createRunEventFinalizer();
    return events;
  }

  /** Ends all that is open within the run, and makes nothing up. */
  closeParts(): BaseEvent[] {
    const events = this.cutShort({ stopRequested: true });
    return events.filter((event) => !isTerminal(event) && event.type !== EventType.TOOL_CALL_RESULT);
  }
}
