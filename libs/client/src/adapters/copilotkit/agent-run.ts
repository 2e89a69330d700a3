import {
  defaultApplyEvents,
  EventType,
  type AbstractAgent,
  type BaseEvent,
  type Message,
  type RunAgentInput,
} from '@ag-ui/client';
import { from, lastValueFrom } from 'rxjs';
import { abortable } from '../../waiting';
import { isLegacyInterrupt, isTerminal, OpenRun } from './open-run';

export interface Outcome {
  messages: Message[];
  state: unknown;
  /** What the stream still lacks, of which the last is its terminal event. */
  closing: BaseEvent[];
  /** What a reload needs to know of how the run ended. */
  ending: BaseEvent[];
}

/** Runs an agent once. It holds the terminal event back, so that nobody hears of an end that is not stored. */
export class AgentRun {
  private readonly open = new OpenRun();
  private terminal: BaseEvent | undefined;
  private interrupts: BaseEvent[] = [];

  constructor(
    private readonly agent: AbstractAgent,
    private readonly input: RunAgentInput,
    private readonly emit: (event: BaseEvent) => Promise<void>,
  ) {}

  /** `signal` stops it, whether or not the agent heeds that. An agent's failure is an outcome too. */
  async run(signal: AbortSignal): Promise<Outcome> {
    const failure = await this.drive(signal).catch((error: unknown) => error);
    if (signal.aborted) await this.abort();

    if (!this.terminal && this.open.runId === undefined) await this.start();
    const closing = this.terminal
      ? [this.terminal]
      : this.open.cutShort({
          stopRequested: signal.aborted,
          protocolVersion: this.input.protocolVersion,
          interruptionMessage: !signal.aborted && failure instanceof Error ? failure.message : undefined,
        });
    const ending = [...this.interrupts, ...closing.slice(-1)].map(({ rawEvent: _, ...event }) => event);
    return { messages: await this.messagesAfter(closing), state: this.agent.state, closing, ending };
  }

  private async drive(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const onEvent = async ({ event }: { event: BaseEvent }) => {
      if (!signal.aborted) return this.take(event);
      // An agent that was still being set up when it was stopped could not be detached then.
      void this.agent.detachActiveRun();
      return { stopPropagation: true };
    };
    await abortable(this.agent.runAgent(this.input, { onEvent }), signal);
  }

  private async abort(): Promise<void> {
    const detached = this.agent.detachActiveRun();
    try {
      this.agent.abortRun();
    } catch {
      // Nothing more that it sends is taken.
    }
    await detached;
  }

  private async take(event: BaseEvent): Promise<void> {
    if (isTerminal(event)) {
      this.terminal = event;
      return;
    }
    // An agent may send several runs in one stream.
    if (this.terminal) {
      await this.emit(this.open.observe(this.terminal));
      [this.terminal, this.interrupts] = [undefined, []];
    }
    if (isLegacyInterrupt(event)) this.interrupts.push(event);
    await this.emit(this.open.observe(event));
  }

  private start(): Promise<void> {
    const { threadId, runId } = this.input;
    return this.take({ type: EventType.RUN_STARTED, threadId, runId });
  }

  /** The agent has not seen the results that close its calls. */
  private async messagesAfter(closing: BaseEvent[]): Promise<Message[]> {
    const results = from(closing.filter(({ type }) => type === EventType.TOOL_CALL_RESULT));
    const last = await lastValueFrom(defaultApplyEvents(this.input, results, this.agent, []), {
      defaultValue: undefined,
    });
    return last?.messages ?? this.agent.messages;
  }
}
