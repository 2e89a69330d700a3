import { HOUR_MS } from '#domain';
import { asList, asRecord, asText, type Dialect, type Line } from './reading';

/** What a session is called until the agent has named it. */
const PLACEHOLDER_TITLE = /^(New|Child) session - \d{4}-/;

/** OpenCode 1 has `{ info, parts }`. OpenCode 2 has one object, whose `type` is the role if it is a message. */
function infoOf(line: Line): Line {
  if (line.info) return asRecord(line.info);
  return { ...line, role: line.type === 'user' || line.type === 'assistant' ? line.type : undefined };
}

export const opencode: Dialect = {
  read(line) {
    const { id, role, time, title } = infoOf(line);
    return {
      isMessage: typeof role === 'string',
      role,
      id,
      time: asRecord(time).created,
      content: line.text ?? asList(line.parts).filter((part) => !asRecord(part).synthetic),
      title: !PLACEHOLDER_TITLE.test(asText(title) ?? '') && title,
    };
  },

  namer(head) {
    const { id, parentID } = asRecord(head.info);
    return { names: () => ({ ref: asText(id), parent: asText(parentID) }) };
  },
};

/** OpenCode fills an answer in where it stands. One that has been open for an hour was cut off, and stays as it is. */
export function isBeingWritten(item: unknown, nowMs: number): boolean {
  const { role, time } = infoOf(asRecord(item));
  const { created, completed } = asRecord(time);
  return role === 'assistant' && completed === undefined && typeof created === 'number' && created > nowMs - HOUR_MS;
}
