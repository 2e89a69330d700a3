import { asRecord, asText, type Dialect } from './reading';

export const pi: Dialect = {
  read(line) {
    const { role, content } = asRecord(line.message);
    const userTitle = line.type === 'session_info' && line.name;
    return { isMessage: line.type === 'message', role, id: line.id, content, userTitle };
  },

  namer: (head) => ({ names: () => ({ ref: asText(head.id) }) }),
};
