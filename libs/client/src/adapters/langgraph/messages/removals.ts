import type { CheckpointPendingWrite } from '@langchain/langgraph-checkpoint';
import { isRecord } from '../../../json-text';
import type { Fields } from './forms';

/** LangGraph's `REMOVE_ALL_MESSAGES`. */
const REMOVE_ALL = '__remove_all__';

/** Leaves out each `RemoveMessage` whose message is not there, as after a redaction. The reducer would throw at it. */
export function withoutIdleRemovals(
  writes: readonly CheckpointPendingWrite[],
  values: Fields,
): CheckpointPendingWrite[] {
  return writes.map(([task, channel, value]) => {
    const [current, items] = [values[channel], [value].flat()];
    if (!Array.isArray(current) || !items.some(isRemoval)) return [task, channel, value];
    const written = writes.flatMap(([, to, other]) => (to === channel ? other : []));
    const messages = [current, written].flat().filter(isRecord);
    const ids = new Set([REMOVE_ALL, ...messages.filter((it) => !isRemoval(it)).map(({ id }) => id)]);
    const kept = items.filter((it) => !isRemoval(it) || ids.has(it.id));
    return [task, channel, kept.length < items.length ? kept : value];
  });
}

function isRemoval(value: unknown): value is { type: 'remove'; id: string } {
  return isRecord(value) && value.type === 'remove' && value.lc_serializable === true;
}
