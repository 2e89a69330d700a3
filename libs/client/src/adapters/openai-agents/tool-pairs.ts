import type { AgentInputItem } from '@openai/agents-core';

/** One half of a tool call and its result. Both halves have the same `key`. */
export interface Half {
  readonly side: 'call' | 'result';
  readonly key: string;
  /** The `type` of the item that is the result. */
  readonly resultType: string;
}

const RESULT_TYPES = new Map<string | undefined, string>([
  ['function_call', 'function_call_result'],
  ['computer_call', 'computer_call_result'],
  ['shell_call', 'shell_call_output'],
  ['apply_patch_call', 'apply_patch_call_output'],
  ['tool_search_call', 'tool_search_output'],
  ['program', 'program_output'],
]);

/** Undefined for an item that stands alone. */
export function halfOf(item: AgentInputItem): Half | undefined {
  const provided: Record<string, unknown> = item.providerData ?? {};
  const half = (side: Half['side'], resultType: string, id: unknown) =>
    typeof id === 'string' ? { side, resultType, key: `${resultType} ${id}` } : undefined;

  if (item.type === 'hosted_tool_call') {
    if (item.name === 'mcp_approval_response') return half('result', item.type, provided.approval_request_id);
    const isRequest = item.name === 'mcp_approval_request' || provided.type === 'mcp_approval_request';
    return isRequest ? half('call', item.type, provided.id ?? item.id) : undefined;
  }
  const { callId, call_id: wireId } = item as Record<string, unknown>;
  const id = callId ?? wireId ?? provided.call_id ?? provided.callId;
  const resultType = RESULT_TYPES.get(item.type);
  if (resultType) return half('call', resultType, id);
  return item.type && [...RESULT_TYPES.values()].includes(item.type) ? half('result', item.type, id) : undefined;
}
