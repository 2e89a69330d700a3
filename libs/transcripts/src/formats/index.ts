import { isRecord, isTag } from '#domain';
import { claudeCode } from './claude-code';
import { codex } from './codex';
import { copilotCli } from './copilot-cli';
import { geminiCli } from './gemini-cli';
import { opencode } from './opencode';
import { pi } from './pi';
import { plainDocument, plainLines } from './plain';
import { asRecord, asText, type Dialect, type Line, type Reading } from './reading';

export const DIALECTS = {
  pi,
  'claude-code': claudeCode,
  codex,
  'gemini-cli': geminiCli,
  'copilot-cli': copilotCli,
  opencode,
  jsonl: plainLines,
  json: plainDocument,
} satisfies Record<string, Dialect>;

export type Format = keyof typeof DIALECTS;

export interface EventTags {
  type: string;
  role?: string;
  id?: string;
}

/** Undefined for Claude Code, which has no header, and for unknown formats. */
export function formatOfHead(head: Line, first: Line): Format | undefined {
  if (head.type === 'session') return 'pi';
  if (head.type === 'session_meta') return 'codex';
  if (head.type === 'session.start' && isRecord(head.data)) return 'copilot-cli';
  const startsLikeGemini =
    'projectHash' in head || (typeof first.type === 'string' && 'content' in first && !first.role);
  if (asText(head.sessionId) && head.type === undefined && startsLikeGemini) return 'gemini-cli';
  if (asText(asRecord(head.info).id) && Array.isArray(head.messages)) return 'opencode';
  // Claude Code's list of past prompts, each with the id of its session.
  if (head.type === undefined && 'display' in head && 'project' in head) return 'jsonl';
  return undefined;
}

export function describeLine(format: Format, value: unknown): EventTags {
  const line = asRecord(value);
  return tagsOf(line, DIALECTS[format].read(line));
}

/** A value that the API would refuse, being empty or too long, is left out here. It is still in `data`. */
export function tagsOf(line: Line, { isMessage, role, id, type = line.type }: Reading): EventTags {
  const ownType = isTag(type) ? type : 'entry';
  return {
    type: isMessage ? 'message' : ownType,
    ...(isMessage && isTag(role) && { role }),
    ...(isTag(id) && { id }),
  };
}
