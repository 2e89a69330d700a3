import { isRecord, isTag } from '#domain';

export type Format = 'pi' | 'claude-code' | 'codex' | 'jsonl';

interface EventTags {
  type: string;
  role?: string;
  id?: string;
}

type Line = Record<string, unknown>;

interface Reading {
  isMessage: boolean;
  role: unknown;
  id?: unknown;
}

export const asRecord = (value: unknown): Line => (isRecord(value) ? value : {});

const READERS: Record<Format, (line: Line) => Reading> = {
  pi: (line) => ({ isMessage: line.type === 'message', role: asRecord(line.message).role, id: line.id }),

  'claude-code'(line) {
    // Other programs write a `sessionId` too, and only Claude Code's lines always have a `type`.
    if (line.type === undefined) return READERS.jsonl(line);
    const { role, content } = asRecord(line.message);
    const holdsResults = Array.isArray(content) && content.some((block) => asRecord(block).type === 'tool_result');
    return {
      isMessage: line.type === 'user' || line.type === 'assistant',
      role: line.type === 'user' && holdsResults ? 'toolResult' : role,
      id: line.uuid,
    };
  },

  codex(line) {
    const { type, role } = asRecord(line.payload);
    return { isMessage: line.type === 'response_item' && type === 'message', role };
  },

  jsonl: (line) => ({ isMessage: typeof line.role === 'string', role: line.role, id: line.id }),
};

/** A value that the API would refuse, being empty or too long, is left out here. It is still in `data`. */
export function describeLine(format: Format, value: unknown): EventTags {
  const line = asRecord(value);
  const { isMessage, role, id } = READERS[format](line);
  const ownType = isTag(line.type) ? line.type : 'entry';
  return {
    type: isMessage ? 'message' : ownType,
    ...(isMessage && isTag(role) && { role }),
    ...(isTag(id) && { id }),
  };
}
