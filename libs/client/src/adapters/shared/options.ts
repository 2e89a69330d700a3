import type { SessionlogClient } from '../../client';
import type { SessionSettings } from '../../types/sessions';

export interface AdapterOptions {
  client: SessionlogClient;
  /** Goes before the framework's own id to make the ref. Each adapter has a default of its own. */
  prefix?: string;
  /** Whose sessions they are, for a token with the `delegate` scope. */
  principal?: string;
  /** Settings of the sessions that the adapter creates. `reset.mode` is `none` unless it is given here. */
  create?: SessionSettings;
  /** Default: `log`. */
  durability?: 'log' | 'projected';
}

export function settingsOf({ create }: AdapterOptions): SessionSettings {
  return { ...create, reset: { ...create?.reset, mode: create?.reset?.mode ?? 'none' } };
}

/** Without this check a missing id would name one session, `undefined`, that all such callers share. */
export function requireName(field: string, value: unknown): string {
  if (typeof value !== 'string' || value === '') throw new TypeError(`${field} must be a non-empty string`);
  return value;
}
