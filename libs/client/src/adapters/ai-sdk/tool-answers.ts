import { isToolUIPart, type UIMessage } from 'ai';
import { isRecord } from '../../json-text';
import type { Part } from './assemble';

/** Whether the part waits for the user's approval, or for the result of a tool that the page runs. */
export function isWaiting(part: Part): boolean {
  if (!isToolUIPart(part)) return false;
  return part.state === 'approval-requested' || (part.state === 'input-available' && !part.providerExecuted);
}

/** `stored`, with what a page's copy of its parts answers to the calls that wait. All else in the copy is ignored. */
export function withToolAnswers<Message extends UIMessage>(stored: Message, copy: readonly unknown[]): Message {
  const given = new Map(copy.filter(isRecord).map((part) => [part.toolCallId, part]));
  const parts = (stored as UIMessage).parts.map((part): Part => {
    if (!isToolUIPart(part) || !isWaiting(part)) return part;
    const { state, approval, output, errorText } = given.get(part.toolCallId) ?? {};
    if (part.state === 'approval-requested') {
      if (!isRecord(approval) || approval.id !== part.approval.id || typeof approval.approved !== 'boolean')
        return part;
      const reason = typeof approval.reason === 'string' ? approval.reason : undefined;
      const answer = { ...part.approval, approved: approval.approved, reason };
      return { ...part, state: 'approval-responded', approval: answer };
    }
    if (state === 'output-available') return { ...part, state, output } as Part;
    return state === 'output-error' && typeof errorText === 'string' ? ({ ...part, state, errorText } as Part) : part;
  });
  return { ...stored, parts };
}
