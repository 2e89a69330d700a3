import { asText, type Dialect, type Line, type Reading } from './reading';

export function readPlain(line: Line): Reading {
  return {
    isMessage: typeof line.role === 'string',
    role: line.role,
    id: line.id,
    time: line.timestamp ?? line.time ?? line.created_at ?? line.createdAt,
    content: line.content ?? line.parts ?? line.text,
  };
}

export const plainLines: Dialect = { read: readPlain, namer: () => ({ names: () => ({}) }) };

export const plainDocument: Dialect = {
  read: readPlain,
  namer: (head) => ({ names: () => ({ ref: asText(head.sessionId) }) }),
};
