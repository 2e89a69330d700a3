import { isSessionlogError, SessionlogError } from '../../errors';
import type { AdapterOptions } from './options';
import { Reading } from './reading';

/** A proxy that decodes `%2F` resolves these, and the request reaches another session. */
const DOT_SEGMENT = /(^|\/)\.\.?(\/|$)/;

/** Forgets the session too, so that it leaves the quota and its ref starts afresh, with the adapter's settings. */
export function erase(options: AdapterOptions, ref: string, { cascade }: { cascade?: boolean } = {}): Promise<void> {
  const { client, principal } = options;
  return remove(options, ref, async () => {
    const { held = 0, damaged = 0 } = await client.erase(ref, { principal, forget: true, cascade });
    if (held + damaged === 0) return;
    const detail = `Of the children of ${JSON.stringify(ref)}, ${held} are on hold and ${damaged} damaged. They remain.`;
    if (held > 0) throw new SessionlogError<'ON_HOLD'>({ code: 'ON_HOLD', detail, retryable: false });
    throw new SessionlogError<'UNAVAILABLE'>({ code: 'UNAVAILABLE', detail, retryable: false });
  });
}

/** Starts a new generation, if there is such a session. */
export function reset(options: AdapterOptions, ref: string): Promise<void> {
  return remove(options, ref, () => options.client.reset(ref, { principal: options.principal }));
}

/** `NOT_FOUND` may be about a path that a proxy has rewritten, so it counts only if a read finds nothing either. */
async function remove(options: AdapterOptions, ref: string, request: () => Promise<unknown>): Promise<void> {
  const look = () => new Reading(options, ref).page({ order: 'desc', limit: 1, largeData: false });
  if (DOT_SEGMENT.test(ref)) await look();
  try {
    await request();
  } catch (error) {
    if (!isSessionlogError(error, 'NOT_FOUND') || (await look()).events.length > 0) throw error;
  }
}
