import { asRecord, asText, type Dialect, type Line } from './reading';

export const codex: Dialect = {
  read(line) {
    const { type, role, content, message, thread_name } = asRecord(line.payload);
    return {
      isMessage: line.type === 'response_item' && type === 'message',
      role,
      content,
      typed: type === 'user_message' && message,
      userTitle: type === 'thread_name_updated' && thread_name,
    };
  },

  // A fork or a sub-agent repeats the header of the thread that it came from, before or after its own.
  namer(head, { stem }) {
    const first = asRecord(head.payload);
    let [own, ownFromSeq] = [first, 1];
    const namesFile = ({ id }: Line) => typeof id === 'string' && stem.endsWith(id);
    const followsOwn = (meta: Line) => own.id !== undefined && (parentOf(meta) ?? meta.forked_from_id) === own.id;
    return {
      see(line, seq) {
        if (line.type !== 'session_meta' || namesFile(own)) return;
        const meta = asRecord(line.payload);
        if (namesFile(meta) || followsOwn(meta)) [own, ownFromSeq] = [meta, seq];
      },
      names() {
        const cameFrom = asText(own.forked_from_id) ?? (own === first ? undefined : asText(first.id));
        const isSubagent = asRecord(own.source).subagent !== undefined;
        return { ref: asText(own.id), parent: parentOf(own) ?? (isSubagent ? cameFrom : undefined), ownFromSeq };
      },
    };
  },
};

function parentOf(meta: Line): string | undefined {
  const spawn = asRecord(asRecord(asRecord(meta.source).subagent).thread_spawn);
  return asText(meta.parent_thread_id) ?? asText(spawn.parent_thread_id);
}
