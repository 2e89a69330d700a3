import { describeLine } from './formats';
import { Identifier } from './identify';

const long = 'x'.repeat(256);
const user = (content) => ({ type: 'user', uuid: 'u', message: { role: 'user', content } });

it.each([
  ['pi', { type: 'message', id: 'a', message: { role: 'user' } }, { type: 'message', role: 'user', id: 'a' }],
  ['pi', { type: 'compaction', id: 'b' }, { type: 'compaction', id: 'b' }],
  ['claude-code', user('hi'), { type: 'message', role: 'user', id: 'u' }],
  ['claude-code', user([null, { type: 'tool_result' }]), { type: 'message', role: 'toolResult', id: 'u' }],
  ['claude-code', { type: 'ai-title' }, { type: 'ai-title' }],
  ['claude-code', { sessionId: 's', role: 'user' }, { type: 'message', role: 'user' }],
  ['codex', { type: 'response_item', payload: { type: 'message', role: 'user' } }, { type: 'message', role: 'user' }],
  ['codex', { type: 'response_item', id: 'c', payload: { type: 'function_call' } }, { type: 'response_item' }],
  ['codex', { type: 'event_msg', payload: { type: 'message' } }, { type: 'event_msg' }],
  ['jsonl', { type: 'turn', role: 'user', id: 7 }, { type: 'message', role: 'user' }],
  ['jsonl', { role: '', id: long }, { type: 'message' }],
  ['jsonl', { type: long, id: '😀'.repeat(255) }, { type: 'entry', id: '😀'.repeat(255) }],
  ['jsonl', { type: '' }, { type: 'entry' }],
  ['jsonl', null, { type: 'entry' }],
])('describes a line of %s (%#)', (format, line, tags) => {
  expect(describeLine(format, line)).toStrictEqual(tags);
});

it.each([
  ['a.jsonl', [{ type: 'session', id: 'p' }], 'pi', 'p'],
  ['a.jsonl', [{ type: 'session' }], 'pi', 'a'],
  ['a.jsonl', [{ type: 'session_meta', payload: { id: 'c' } }], 'codex', 'c'],
  ['a.jsonl', [{ type: 'summary' }, { sessionId: 's' }, { sessionId: 't' }], 'claude-code', 's'],
  ['t.jsonl', [{ sessionId: 's' }, { sessionId: 't' }, { sessionId: 's' }], 'claude-code', 't'],
  ['s/subagents/agent-1.jsonl', [{ sessionId: 's' }], 'claude-code', 's/subagents/agent-1.jsonl'],
  ['logs/chat.v2.jsonl', [3, { type: 'session', id: 'late' }], 'jsonl', 'chat.v2'],
])('identifies %s (%#)', (path, lines, format, ref) => {
  const identifier = new Identifier(path);
  lines.forEach((line) => identifier.see(line));
  expect(identifier.identity).toEqual({ format, ref });
});
