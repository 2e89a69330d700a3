import { asList, asRecord, asText, type Dialect } from './reading';

/** Lines that change what came before have one of these members, and no `type`. */
const OPERATIONS = ['$set', '$rewindTo', '$patch'];

export const geminiCli: Dialect = {
  read(line) {
    const changes = asRecord(line.$set);
    const holdsResults = asList(line.content).some((part) => 'functionResponse' in asRecord(part));
    return {
      isMessage: line.type === 'user' || line.type === 'gemini',
      role: line.type === 'gemini' ? 'assistant' : holdsResults ? 'toolResult' : 'user',
      id: line.id,
      type: line.type ?? OPERATIONS.find((name) => name in line),
      time: line.timestamp ?? line.startTime ?? changes.lastUpdated,
      content: line.displayContent ?? line.content,
      title: line.summary ?? changes.summary,
    };
  },

  // A sub-agent's file lies in `chats/PARENT`, and the tool call that began it has its id.
  namer(head, { folders }) {
    const isFiled = head.kind === 'subagent' && folders.at(-2) === 'chats';
    const children = new Set<string>();
    return {
      see(line) {
        for (const { agentId } of asList(line.toolCalls).map(asRecord)) {
          if (typeof agentId === 'string') children.add(agentId);
        }
      },
      names: () => ({
        ref: asText(head.sessionId),
        parent: isFiled ? folders.at(-1) : undefined,
        children: [...children],
      }),
    };
  },
};
