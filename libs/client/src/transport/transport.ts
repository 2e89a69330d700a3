import { stringify, withMember } from '../event-codec';
import type { Operation } from './operations';

export interface Request {
  operation: Operation;
  fields: Record<string, unknown>;
  /** The `events` of an append, as JSON text, so that `data` is never parsed and written again. */
  events?: string;
  token: string;
  signal: AbortSignal;
}

/** Both methods fail with a `SessionlogError`, or with the reason of the request's signal. */
export interface Transport {
  /** The text of the answer's body. The request's signal aborts after `timeoutMs`. */
  call(request: Request, timeoutMs: number): Promise<string>;
  /** The answer's body, as it arrives. A transport without it is polled and paged instead. */
  stream?(request: Request, accept: string): AsyncIterable<string>;
}

export function encodeFields(fields: object, events: string | undefined): string {
  const text = stringify(fields, 'The request');
  return events === undefined ? text : withMember(text, 'events', events);
}
