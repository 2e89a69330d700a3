import { asRecord, asText, type Dialect } from './reading';

export const copilotCli: Dialect = {
  read(line) {
    const { content, title } = asRecord(line.data);
    return {
      isMessage: line.type === 'user.message' || line.type === 'assistant.message',
      role: line.type === 'user.message' ? 'user' : 'assistant',
      id: line.id,
      content,
      title: line.type === 'session.title_changed' && title,
    };
  },

  namer: (head) => ({ names: () => ({ ref: asText(asRecord(head.data).sessionId) }) }),
};
