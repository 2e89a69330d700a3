import type { Platform } from './platform';
import type { Storage } from './storage';

export interface RunningService {
  readonly url?: string;
  /** Throws if the service cannot do its work at the moment. Else gives what is wrong though it can. */
  check(): Promise<string[]>;
  /** Takes no new work, and finishes what it has. */
  drain(): Promise<void>;
  stop(): Promise<void>;
}

export interface Service {
  readonly name: string;
  /** `storage` connects to Postgres when it is first called. */
  start(platform: Platform, storage: () => Promise<Storage>): Promise<RunningService>;
}
