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
  expect(identifier.identity).toMatchObject({ format, ref });
  expect(identifier.formerRef).toBe(ref);
});

const side = { type: 'user', sessionId: 's', isSidechain: true };
const meta = (id, more = {}) => ({ type: 'session_meta', payload: { id, ...more } });
const spawnedBy = (id) => ({ source: { subagent: { thread_spawn: { parent_thread_id: id } } } });

it.each([
  ['s/subagents/workflows/w/agent-1.jsonl', [{ sessionId: 's' }], 's/subagents/workflows/w/agent-1.jsonl', 's', 's'],
  ['project/agent-1.jsonl', [side], 's/subagents/agent-1.jsonl', 's', 's'],
  ['project/s.jsonl', [side], 's', undefined, 's'],
  ['project/copy.jsonl', [side, { ...side, isSidechain: false }], 's', undefined, 's'],
  ['subagents/project/s.jsonl', [{ sessionId: 's' }], 's', undefined, 's'],
  ['history.jsonl', [{ display: 'Hi', project: '/p', sessionId: 's' }], 'history', undefined, 's'],
  ['rollout-c.jsonl', [meta('p'), meta('c')], 'c', undefined, 'p'],
  ['rollout-c.jsonl', [meta('c', spawnedBy('p')), meta('p')], 'c', 'p', 'c'],
  ['renamed.jsonl', [meta('p'), meta('c', spawnedBy('p'))], 'c', 'p', 'p'],
  ['renamed.jsonl', [meta('c', { forked_from_id: 'p' }), meta('p')], 'c', undefined, 'c'],
  ['rollout-c.jsonl', [meta('p'), meta('c', { source: { subagent: 'review' } })], 'c', 'p', 'p'],
  ['rollout-c.jsonl', [meta('c', { parent_thread_id: 'p' })], 'c', 'p', 'c'],
])('tells a sub-agent or a fork from its origin in %s (%#)', (path, lines, ref, parent, formerRef) => {
  const identifier = new Identifier(path);
  lines.forEach((line) => identifier.see(line));
  expect([identifier.identity.ref, identifier.identity.parent, identifier.formerRef]).toEqual([ref, parent, formerRef]);
});
