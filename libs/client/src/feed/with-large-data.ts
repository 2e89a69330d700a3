import { isSessionlogError } from '../errors';
import type { LargeData } from '../large-data';
import type { SessionEvent } from '../types/events';
import type { ChangeHandler } from './consume';

/** An event keeps its `data_blob` if the token may not read that, or if it is gone, which a later change will say. */
export function withLargeData<Event extends SessionEvent>(
  largeData: LargeData,
  handler: ChangeHandler<Event>,
  raw: boolean | undefined,
): ChangeHandler<Event> {
  return async (change, context) => {
    if (change.kind === 'event') {
      const { event, principal, ref } = change;
      await largeData.bringBack(event, { principal, ref, raw, signal: context.signal }).catch((error: unknown) => {
        if (!isSessionlogError(error, 'PERMISSION_DENIED')) throw error;
      });
    }
    return handler(change, context);
  };
}
