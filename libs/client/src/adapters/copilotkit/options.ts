import { ɵSERVER_THREAD_OWNER } from '@copilotkit/runtime/v2';
import { requireName, type AdapterOptions } from '../shared/options';
import { refPartOf } from './keys';

export interface SessionlogAgentRunnerOptions extends AdapterOptions {
  /** Holds what no user owns: anonymous threads, the server's own, and the list of owners. Default: the token's. */
  principal?: string;
  /** What a run does to a thread that is running already: `throw` (default), or `supersede`, which stops that run. */
  onConcurrentRun?: 'throw' | 'supersede';
  /** How long a thread counts as running after its server has crashed. Default: 15. */
  leaseSeconds?: number;
  /** Told if a run fails after its caller has left. Default: `console.error`. */
  onError?: (error: unknown) => void;
  /** Given each run, which outlasts its request. On a serverless host, pass `waitUntil` or `after`. */
  waitUntil?: (run: Promise<void>) => void;
}

export interface ThreadName {
  threadId: string;
  /** The id that `identifyUser` gave. It is empty for an anonymous caller, and absent for the server's own code. */
  ownerId?: string;
}

/** The options, with the session of one thread. */
export interface ThreadSession extends SessionlogAgentRunnerOptions {
  threadId: string;
  ref: string;
}

export const DEFAULT_PREFIX = 'copilotkit/';
export const DEFAULT_LEASE_SECONDS = 15;
const MAX_LEASE_SECONDS = 3600;

/** At the start, because later a page would only be told "Agent run failed". */
export function checkOptions(options: SessionlogAgentRunnerOptions): void {
  const { client, onConcurrentRun = 'throw', leaseSeconds = DEFAULT_LEASE_SECONDS } = options;
  if (!(client as unknown)) throw new TypeError('client must be a SessionlogClient');
  if (!['throw', 'supersede'].includes(onConcurrentRun)) {
    throw new TypeError('onConcurrentRun must be "throw" or "supersede"');
  }
  if (!Number.isInteger(leaseSeconds) || leaseSeconds < 1 || leaseSeconds > MAX_LEASE_SECONDS) {
    throw new TypeError(`leaseSeconds must be a whole number from 1 to ${MAX_LEASE_SECONDS}`);
  }
}

/** The owner is part of the session's name, so no call can reach the session of another. */
export function threadSession(options: SessionlogAgentRunnerOptions, name: ThreadName): ThreadSession {
  const { threadId, ownerId = ɵSERVER_THREAD_OWNER } = name;
  const key = refPartOf(requireName('threadId', threadId));
  const within = (folder: string) => ({
    ...options,
    threadId,
    ref: `${options.prefix ?? DEFAULT_PREFIX}${folder}/${key}`,
  });
  if (ownerId === ɵSERVER_THREAD_OWNER) return within('server');
  if (ownerId === '') return within('anonymous');
  return { ...within('user'), principal: requireName('ownerId', ownerId) };
}
