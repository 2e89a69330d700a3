import { EventType, type BaseEvent, type Message } from '@ag-ui/client';
import { ThreadAlreadyRunningError, type AgentRunnerRunRequest } from '@copilotkit/runtime/v2';
import { isSessionlogError } from '../../errors';
import type { LeasedRun } from '../../with-lease';
import { settingsOf } from '../shared/options';
import { appendWhole, type RawNewEvent } from '../shared/writing';
import { AgentRun } from './agent-run';
import { newHolder } from './keys';
import { stopRun } from './leases';
import { DEFAULT_LEASE_SECONDS, type ThreadSession } from './options';
import { endRecord, startRecord, stateRecords } from './records';
import { Thread } from './thread';

/** One run under the thread's lease. It stores twice, each time whole: what the client sent, and what the agent made. */
export class Recording {
  private readonly holder: string;

  constructor(
    private readonly session: ThreadSession,
    private readonly request: AgentRunnerRunRequest,
    private readonly emit: (event: BaseEvent) => void,
  ) {
    this.holder = newHolder(request.input.runId);
  }

  async run(): Promise<void> {
    const { client, ref, principal, onConcurrentRun, leaseSeconds = DEFAULT_LEASE_SECONDS } = this.session;
    if (onConcurrentRun === 'supersede') await stopRun(this.session);
    const create = settingsOf(this.session);
    const options = { holder: this.holder, ttl_seconds: leaseSeconds, exclusive: true, principal, create };
    const closing = await client
      .withLease(ref, options, (lease) => this.record(lease))
      .catch((error: unknown) => {
        throw isSessionlogError(error, 'LEASE_HELD') ? new ThreadAlreadyRunningError() : error;
      });
    // Only now, with the lease released: a client answers a front-end tool with a new run at once.
    closing.forEach(this.emit);
  }

  private async record(lease: LeasedRun): Promise<BaseEvent[]> {
    const { agent, input, persistedInputMessages = input.messages } = this.request;
    const thread = await Thread.load(this.session);
    const isStale = thread.state.mayBeStaleIn(input.messages);
    const state: unknown = isStale ? thread.state.value : input.state;
    await this.store(lease, [
      startRecord(this.holder, input.runId),
      ...thread.messages.addedBy(thread.messages.withoutRedacted(persistedInputMessages)),
      ...stateRecords(thread.state.changesTo(state)),
    ]);

    const messages = thread.messages.withoutRedacted(input.messages);
    const given = [...messages, ...activitiesBesides(messages, thread)];
    agent.setMessages(given);
    agent.setState(state ?? {});
    const correction = isStale ? { type: EventType.STATE_SNAPSHOT, snapshot: state } : undefined;
    const forward = this.forwarder(lease, thread, correction);
    const outcome = await new AgentRun(agent, { ...input, messages, state }, forward).run(lease.signal);
    if (lease.signal.aborted && !isStop(lease.signal.reason)) throw lease.signal.reason;

    // Read again, so as not to write back what was redacted meanwhile.
    const now = await Thread.load(this.session);
    await this.store(lease, [
      ...now.messages.changedBy(given, outcome.messages),
      ...stateRecords(now.state.isLost ? [] : now.state.changesTo(outcome.state)),
      endRecord(this.holder, outcome.ending),
    ]);
    return outcome.closing;
  }

  /** Sends the agent's events to the caller and to the draft. The caller gets `correction` as soon as the run has begun. */
  private forwarder(lease: LeasedRun, thread: Thread, correction?: BaseEvent): (event: BaseEvent) => Promise<void> {
    let hasBegun = false;
    return async (original) => {
      const event = thread.withoutRedacted(original);
      this.emit(event);
      // Readers of the draft make the first event themselves.
      if (hasBegun) return lease.draft.write(event);
      hasBegun = true;
      if (correction) this.emit(correction);
    };
  }

  private store(lease: LeasedRun, events: RawNewEvent[]): Promise<void> {
    const { ref, durability } = this.session;
    return appendWhole(this.session, ref, events, {}, (part) => lease.append(part, { durability }));
  }
}

function isStop(reason: unknown): boolean {
  return isSessionlogError(reason, 'SESSION_TAKEN_OVER') && reason.problem.reason === 'stopped';
}

/** Clients do not send activities, and an agent's change to an earlier one needs it as its base. */
function activitiesBesides(messages: readonly Message[], thread: Thread): Message[] {
  const ids = new Set(messages.map(({ id }) => id));
  return thread.messages.list().filter(({ id, role }) => role === 'activity' && !ids.has(id));
}
