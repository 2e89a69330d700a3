import { readPlain } from './plain';
import { asList, asRecord, asText, type Dialect, type FileName, type Line, type Names } from './reading';

const SUBAGENTS = 'subagents';

export const claudeCode: Dialect = {
  read(line) {
    // Other programs write a `sessionId` too, and only Claude Code's lines always have a `type`.
    if (line.type === undefined) return readPlain(line);
    const { role, content } = asRecord(line.message);
    const holdsResults = asList(content).some((block) => asRecord(block).type === 'tool_result');
    return {
      isMessage: line.type === 'user' || line.type === 'assistant',
      role: line.type === 'user' && holdsResults ? 'toolResult' : role,
      id: line.uuid,
      content: line.isMeta || line.isCompactSummary ? undefined : content,
      title: line.aiTitle ?? (line.type === 'summary' && line.summary),
      userTitle: line.customTitle,
    };
  },

  namer(_, file) {
    let sessionId: string | undefined;
    let [hasSidechain, hasMainChain] = [false, false];
    return {
      see(line: Line) {
        // The first lines may lack the id. Of several in one file, the one it is named after is its own.
        if (sessionId === undefined || line.sessionId === file.stem) sessionId = asText(line.sessionId);
        hasSidechain ||= line.isSidechain === true;
        hasMainChain ||= line.isSidechain !== true && (line.type === 'user' || line.type === 'assistant');
      },
      names: () => (sessionId === undefined ? {} : namesOf(sessionId, file, hasSidechain && !hasMainChain)),
    };
  },
};

/** A sub-agent's lines carry the id of its parent. Its file lies beside the parent's, or at any depth in `subagents`. */
function namesOf(sessionId: string, { folders, name, stem }: FileName, isSidechain: boolean): Names {
  const place = folders.lastIndexOf(SUBAGENTS);
  const isFiled = place !== -1 && (place === folders.length - 1 || folders[place - 1] === sessionId);
  if (!isFiled && (!isSidechain || stem === sessionId)) return { ref: sessionId };
  const between = isFiled ? folders.slice(place + 1) : [];
  return { ref: [sessionId, SUBAGENTS, ...between, name].join('/'), parent: sessionId };
}
