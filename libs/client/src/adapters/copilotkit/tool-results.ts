// Models refuse a thread unless each call has one result, which follows it.
import { contentToText, type Message, type ToolCall, type ToolMessage } from '@ag-ui/client';
import { keyOf } from './keys';

export const callsOf = (message: Message): ToolCall[] => (message.role === 'assistant' && message.toolCalls) || [];

/** What some agents answer for a front-end tool. CopilotKit's page puts the real result in its place, with a new id. */
const isStandIn = ({ content }: ToolMessage): boolean => contentToText(content).trim() === 'Forwarded to client';

/** The order that clients keep: only other results, reasoning and activities come between a call and its result. */
export function resultsWithCalls(messages: readonly Message[]): Message[] {
  let group: Message[] = [];
  const groups = [group];
  const groupOfCall = new Map<string, Message[]>();
  for (const message of messages) {
    const ofCall = message.role === 'tool' ? groupOfCall.get(keyOf(message.toolCallId)) : undefined;
    if (ofCall && ofCall !== group) {
      ofCall.splice(ofCall.findLastIndex(({ role }) => role === 'tool' || role === 'assistant') + 1, 0, message);
      continue;
    }
    if (!['tool', 'reasoning', 'activity'].includes(message.role)) groups.push((group = []));
    group.push(message);
    for (const { id } of callsOf(message)) groupOfCall.set(keyOf(id), group);
  }
  return groups.flat();
}

/** Leaves out the stand-ins of the calls that have a real result. */
export function withoutStandIns(messages: readonly Message[]): Message[] {
  const results = resultsIn(messages);
  const answered = new Set(results.filter(({ result }) => !isStandIn(result)).map(({ call }) => call));
  const replaced = results.filter(({ result, call }) => isStandIn(result) && answered.has(call));
  const dropped = new Set<Message>(replaced.map(({ result }) => result));
  return messages.filter((message) => !dropped.has(message));
}

/** The results in a client's list for calls that another tab has answered. */
export function repeatedAnswers(stored: readonly Message[], sent: readonly Message[]): Set<Message> {
  const sentKeys = new Set(sent.map(({ id }) => keyOf(id)));
  const ofOthers = resultsIn(stored).filter(({ result }) => !isStandIn(result) && !sentKeys.has(keyOf(result.id)));
  const answered = new Set(ofOthers.map(({ call }) => call));
  return new Set(resultsIn(sent).flatMap(({ result, call }) => (answered.has(call) ? [result] : [])));
}

/** A call is named with its message, since some models use its id again in each turn. */
function resultsIn(messages: readonly Message[]): { result: ToolMessage; call: string }[] {
  const calls = new Map<string, string>();
  return messages.flatMap((message) => {
    for (const { id } of callsOf(message)) calls.set(keyOf(id), `${keyOf(message.id)} ${keyOf(id)}`);
    if (message.role !== 'tool') return [];
    const call = calls.get(keyOf(message.toolCallId));
    return call === undefined ? [] : [{ result: message, call }];
  });
}
