import { EventType, type BaseEvent } from '@ag-ui/client';
import {
  AgentRunner,
  type AgentRunnerConnectRequest,
  type AgentRunnerIsRunningRequest,
  type AgentRunnerRunRequest,
  type AgentRunnerStopRequest,
} from '@copilotkit/runtime/v2';
import { catchError, defer, finalize, from, of, ReplaySubject, throwError, type Observable } from 'rxjs';
import { HistoryError } from '../shared/history-error';
import { connect } from './connect';
import { leaseOf, stopRun } from './leases';
import { checkOptions, threadSession, type SessionlogAgentRunnerOptions, type ThreadName } from './options';
import { ThreadClaim } from './owners';
import { Recording } from './record';

/** By the runtime's own name for it: the types of two copies of RxJS do not match. */
type EventStream = ReturnType<AgentRunner['run']>;

/** Keeps CopilotKit's threads in sessionlog. It holds nothing itself, so any copy of a server can take any call. */
export class SessionlogAgentRunner extends AgentRunner {
  constructor(private readonly options: SessionlogAgentRunnerOptions) {
    super();
    checkOptions(options);
  }

  /** The run begins at once, and goes on if its caller leaves. */
  run(request: AgentRunnerRunRequest): EventStream {
    const { onError = console.error, waitUntil } = this.options;
    const events = new ReplaySubject<BaseEvent>();
    const recording = new Recording(threadSession(this.options, request), request, (event) => events.next(event));
    const done = new ThreadClaim(this.options, request)
      .make()
      .then(() => recording.run())
      .then(
        () => events.complete(),
        (error: unknown) => {
          const isHeard = events.observed;
          events.error(error);
          if (!isHeard) onError(error);
        },
      );
    waitUntil?.(done);
    return events.pipe(catchError(asRunError));
  }

  connect(request: AgentRunnerConnectRequest): EventStream {
    const session = threadSession(this.options, request);
    return defer(() => {
      const left = new AbortController();
      return from(connect(session, left.signal)).pipe(finalize(() => left.abort()));
    }).pipe(catchError(asRunError));
  }

  async isRunning(request: AgentRunnerIsRunningRequest): Promise<boolean> {
    return (await leaseOf(threadSession(this.options, request))) !== undefined;
  }

  /** Resolves once the run has stored what it had. */
  async stop(request: AgentRunnerStopRequest): Promise<boolean> {
    return stopRun(threadSession(this.options, request), request.runId);
  }

  override async isThreadAccessible(threadId: string, { ownerId }: { ownerId: string }): Promise<boolean> {
    return new ThreadClaim(this.options, { threadId, ownerId }).isAllowed();
  }

  /** The thread's session, for the client's own calls: to rename, share, redact or erase it. */
  sessionOf(name: ThreadName): { ref: string; principal: string | undefined } {
    const { ref, principal } = threadSession(this.options, name);
    return { ref, principal };
  }
}

/** Of a thrown error the runtime says only "Agent run failed", and a page should be able to tell a loss from an outage. */
function asRunError(error: unknown): Observable<BaseEvent> {
  if (!(error instanceof HistoryError)) return throwError(() => error);
  return of({ type: EventType.RUN_ERROR, code: `HISTORY_${error.fault.toUpperCase()}`, message: error.message });
}
