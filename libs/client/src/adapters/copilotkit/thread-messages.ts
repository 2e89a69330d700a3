import type { Message } from '@ag-ui/client';
import { canonicalJson } from '../shared/encoding';
import { PLACEHOLDER } from '../shared/redaction';
import type { RawNewEvent } from '../shared/writing';
import { keyOf } from './keys';
import { messageRecord, removalRecord } from './records';
import { callsOf, repeatedAnswers, resultsWithCalls, withoutStandIns } from './tool-results';

/** A thread's messages, by key. A later version of one takes its place. */
export class ThreadMessages {
  private readonly current = new Map<string, Message>();
  /** Also those that the agent has removed. */
  private readonly known = new Set<string>();
  /** For each message of which any version is redacted. */
  private readonly placeholders = new Map<string, Message>();

  has(key: string): boolean {
    return this.known.has(key);
  }

  put(key: string, message: Message): void {
    this.current.set(key, message);
    this.known.add(key);
  }

  putRedacted(role: string, id: string, toolCallId?: string): void {
    const body = role === 'activity' ? { activityType: 'redacted', content: {} } : { content: PLACEHOLDER };
    const placeholder = { id, role, ...body, ...(toolCallId && { toolCallId }) } as Message;
    this.placeholders.set(id, placeholder);
    this.put(id, placeholder);
  }

  remove(key: string): void {
    this.current.delete(key);
  }

  list(): Message[] {
    return this.withoutRedacted(resultsWithCalls(withoutStandIns([...this.current.values()])));
  }

  /** Anyone's copy of the messages, with placeholders. A result goes with its call, since models refuse one alone. */
  withoutRedacted(messages: readonly Message[]): Message[] {
    if (this.placeholders.size === 0) return [...messages];
    const replaced = messages.map((message) => {
      const placeholder = this.placeholders.get(keyOf(message.id));
      return placeholder ? { ...placeholder, id: message.id } : message;
    });
    const unanswered = new Map<string, string>();
    const mayLackCalls = [...this.placeholders.values()].some(({ role }) => role === 'assistant');
    return replaced.flatMap((message): Message[] => {
      for (const { id } of callsOf(message)) unanswered.set(keyOf(id), id);
      if (message.role !== 'tool') return [message];
      const toolCallId = unanswered.get(keyOf(message.toolCallId));
      // Some models use a call's id again in each turn.
      unanswered.delete(keyOf(message.toolCallId));
      if (toolCallId !== undefined) return [{ ...message, toolCallId }];
      return mayLackCalls ? [] : [message];
    });
  }

  /** A client's list may be out of date, or filtered. So it can add messages, but neither change nor remove one. */
  addedBy(messages: readonly Message[]): RawNewEvent[] {
    const repeated = repeatedAnswers(this.list(), messages);
    const added = [...byKey(messages)].filter(([key, message]) => !this.has(key) && !repeated.has(message));
    return added.map(([, message]) => messageRecord(message));
  }

  /** What an agent did, which was given the first list and left the second. */
  changedBy(given: readonly Message[], left: readonly Message[]): RawNewEvent[] {
    const [before, after] = [byKey(given), byKey(left)];
    const removed = [...before].filter(([key]) => !after.has(key) && this.current.has(key));
    const changed = [...after].filter(([key, message]) => {
      const text = canonicalJson(message);
      const isSame = (other?: Message) => canonicalJson(other) === text;
      return !this.placeholders.has(key) && !isSame(before.get(key)) && !isSame(this.current.get(key));
    });
    return [...removed.map(([, each]) => removalRecord(each)), ...changed.map(([, each]) => messageRecord(each))];
  }
}

function byKey(messages: readonly Message[]): Map<string, Message> {
  return new Map(messages.map((message) => [keyOf(message.id), message]));
}
