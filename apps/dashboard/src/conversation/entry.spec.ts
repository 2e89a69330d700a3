import { entryOf } from './entry';
import { parseExactly } from './json';

const message = (role, data) => entryOf({ type: 'message', role, data });
const text = (text) => ({ kind: 'text', text });

describe('plain events', () => {
  it.each([
    [{ content: 'Hi' }],
    [{ text: 'Hi' }],
    ['Hi'],
    [{ parts: [{ type: 'text', text: 'Hi' }] }],
    [{ content: { parts: [{ text: 'Hi' }] } }],
    [{ role: 'user', content: 'Hi', payload: {} }],
    [{ content: 'Hi', message: { id: 'm1' }, data: { content: 'Other' } }],
    [{ content: '', parts: ['Hi'] }],
    [{ message: {}, payload: { text: 'Hi' } }],
  ])('reads the text of %j', (data) =>
    expect(message('user', data)).toEqual({ kind: 'turn', role: 'user', parts: [text('Hi')] }),
  );

  it('shows a message of an unknown shape as its data', () => {
    expect(message('user', { a: 1 })).toMatchObject({ parts: [{ kind: 'attachment', text: '{\n  "a": 1\n}' }] });
  });

  it('shows a refusal and reasoning', () => {
    const refusal = { kind: 'refusal', text: 'No' };
    expect(message('assistant', { content: null, refusal: 'No', reasoning_content: 'Hm' }).parts).toEqual([
      { kind: 'thinking', text: 'Hm' },
      refusal,
    ]);
    expect(message('assistant', { content: [{ type: 'refusal', refusal: 'No' }] }).parts).toEqual([refusal]);
  });

  it.each([
    [
      '{"content":[{"type":"tool_use","input":{"id":9007199254740993,"2":1.10}}]}',
      '{\n  "id": 9007199254740993,\n  "2": 1.10\n}',
    ],
    ['{"content":[{"type":"tool_result","content":1e400}]}', '1e400'],
    ['{"content":[{"type":"tool_result","content":[1.10,{"a":-0}]}]}', '[\n  1.10,\n  {\n    "a": -0\n  }\n]'],
    ['{"content":1.10}', '1.10'],
    ['1.10', '1.10'],
  ])('shows the numbers of %s as they were written', (raw, text) =>
    expect(message('assistant', parseExactly(raw)).parts).toMatchObject([{ text }]),
  );

  it('reads chat-completion tool calls and their results', () => {
    const call = { id: 'c1', type: 'function', function: { name: 'search', arguments: '{"q":1}' } };
    expect(message('assistant', { content: null, tool_calls: [call] })).toMatchObject({
      parts: [{ kind: 'call', callId: 'c1', name: 'search', text: '{"q":1}' }],
    });
    expect(message('tool', { tool_call_id: 'c1', content: 'found' })).toMatchObject({
      role: 'tool',
      parts: [{ kind: 'result', callId: 'c1', text: 'found', failed: false }],
    });
  });

  it.each([
    ['delta', { text: 'to' }],
    ['text-delta', { delta: 'to' }],
    ['content_block_delta', { delta: { text: 'to' } }],
    ['token', 'to'],
  ])('takes %s for a piece of a streamed answer', (type, data) =>
    expect(entryOf({ type, data })).toEqual({ kind: 'delta', pieces: [text('to')] }),
  );

  it.each([
    [null],
    [7],
    [[]],
    [{ content: [null, 1, []] }],
    [{ message: { content: {} }, tool_calls: 3 }],
    [{ tool_calls: [null] }],
  ])('has something to show for the message %j', (data) =>
    expect(message('constructor', data)).toMatchObject({
      kind: 'turn',
      parts: expect.arrayContaining([expect.anything()]),
    }),
  );
});

describe('pi', () => {
  const line = (inner) => message(inner.role, { type: 'message', id: 'a1', message: inner });

  it('reads thinking and a tool call', () => {
    const content = [
      { type: 'thinking', thinking: 'Hm.' },
      { type: 'toolCall', id: 'c1', name: 'bash', arguments: { command: 'ls' } },
    ];
    expect(line({ role: 'assistant', model: 'm1', content })).toEqual({
      kind: 'turn',
      role: 'assistant',
      note: 'm1',
      parts: [
        { kind: 'thinking', text: 'Hm.' },
        { kind: 'call', callId: 'c1', name: 'bash', text: '{\n  "command": "ls"\n}' },
      ],
    });
  });

  it('reads a failed tool result', () => {
    expect(
      line({
        role: 'toolResult',
        toolCallId: 'c1',
        toolName: 'bash',
        isError: true,
        content: [{ type: 'text', text: 'no' }],
      }),
    ).toMatchObject({
      role: 'tool',
      parts: [{ kind: 'result', name: 'bash', text: 'no', failed: true }],
    });
  });

  it('reads a shell command, and its exit code', () => {
    expect(line({ role: 'bashExecution', command: 'false', output: '', exitCode: 1 })).toMatchObject({
      role: 'shell',
      parts: [
        { kind: 'call', text: 'false' },
        { kind: 'result', failed: true },
      ],
    });
  });

  it('reads a compaction', () => {
    expect(entryOf({ type: 'compaction', data: { type: 'compaction', summary: 'So far' } })).toEqual({
      kind: 'compaction',
      summary: 'So far',
    });
  });
});

describe('Claude Code', () => {
  it('reads a tool use, and the result that comes back in a user line', () => {
    const use = { type: 'tool_use', id: 't1', name: 'Read', input: {} };
    const result = { type: 'tool_result', tool_use_id: 't1', content: 'ok', is_error: false };
    expect(message('assistant', { type: 'assistant', message: { type: 'message', content: [use] } })).toMatchObject({
      parts: [{ kind: 'call', callId: 't1', name: 'Read' }],
    });
    expect(message('toolResult', { type: 'user', message: { role: 'user', content: [result] } })).toMatchObject({
      role: 'tool',
      parts: [{ kind: 'result', callId: 't1', text: 'ok' }],
    });
  });

  it('sets bookkeeping lines aside', () => {
    expect(entryOf({ type: 'system', data: { type: 'system', subtype: 'turn_duration' } })).toEqual({
      kind: 'other',
      label: 'turn_duration',
    });
  });
});

describe('the Python adapters', () => {
  const format = 'python/1';

  it("reads LangGraph's tool call and result", () => {
    const shell = { json: { kind: 'AIMessage', id: 'm1' } };
    const calls = [{ name: 'refund', args: {}, id: 'c1', type: 'tool_call' }];
    expect(message('assistant', { format, shell, message: { content: 'Wait', tool_calls: calls } })).toMatchObject({
      parts: [text('Wait'), { kind: 'call', callId: 'c1', name: 'refund' }],
    });
    expect(message('tool', { format, shell, message: { content: 'ok', tool_call_id: 'c1' } })).toMatchObject({
      parts: [{ kind: 'result', callId: 'c1', text: 'ok' }],
    });
  });

  it("reads OpenAI's items", () => {
    const output = { type: 'function_call_output', call_id: 'c1', output: 'ok' };
    expect(message('user', { format, payload: { role: 'user', content: 'Hi' } })).toMatchObject({
      parts: [text('Hi')],
    });
    expect(entryOf({ type: 'item', data: { format, payload: output } })).toMatchObject({
      role: 'tool',
      parts: [{ kind: 'result', callId: 'c1', text: 'ok' }],
    });
  });
});

describe('Codex', () => {
  const line = (type, payload) => entryOf({ type, data: { type, payload } });

  it('reads a message once, though the file has it twice', () => {
    const payload = { type: 'message', role: 'user', content: [{ type: 'input_text', text: 'Hi' }] };
    expect(message('user', { type: 'response_item', payload })).toMatchObject({ parts: [text('Hi')] });
    expect(line('event_msg', { type: 'user_message', message: 'Hi' })).toEqual({
      kind: 'other',
      label: 'user_message',
    });
  });

  it('reads a function call and its output, which are not messages', () => {
    expect(
      line('response_item', { type: 'function_call', name: 'exec', arguments: '{}', call_id: 'c1' }),
    ).toMatchObject({
      role: 'assistant',
      parts: [{ kind: 'call', callId: 'c1', name: 'exec' }],
    });
    expect(line('response_item', { type: 'function_call_output', call_id: 'c1', output: '/srv' })).toMatchObject({
      role: 'tool',
      parts: [{ kind: 'result', callId: 'c1', text: '/srv' }],
    });
  });
});

it('says of an event without its data why that is, and lists its blobs', () => {
  const event = { type: 'message', role: 'user', data: null };
  expect(entryOf({ ...event, redacted: true })).toEqual({ kind: 'turn', role: 'user', note: 'redacted', parts: [] });
  expect(entryOf({ ...event, data_blob: 'a', blobs: ['b'] })).toMatchObject({
    note: 'large data',
    files: [{ source: { blob: 'a' } }, { source: { blob: 'b' } }],
  });
  expect(entryOf({ ...event, data: 'Hi', blobs: ['b'] })).toMatchObject({
    parts: [{ text: 'Hi' }],
    files: [{ source: { blob: 'b' } }],
  });
});

describe('files', () => {
  const png = { mediaType: 'image/png', source: { base64: 'AAAA' } };
  const id = 'f'.repeat(64);

  it.each([
    [{ type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } }, png],
    [{ type: 'image', mimeType: 'image/png', data: 'AAAA' }, png],
    [{ inlineData: { mimeType: 'image/png', data: 'AAAA' } }, png],
    [{ type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } }, png],
    [{ type: 'input_image', image_url: 'https://example.com/a' }, { source: { url: 'https://example.com/a' } }],
    [
      { type: 'file', file: { filename: 'a.png', file_data: 'data:image/png;base64,AAAA' } },
      { ...png, name: 'a.png' },
    ],
  ])('finds the one in %j, also in a result', (block, file) => {
    expect(message('user', { content: [block] })).toEqual({ kind: 'turn', role: 'user', parts: [], files: [file] });
    const result = { type: 'tool_result', content: [{ type: 'text', text: 'Done' }, block] };
    expect(message('user', { content: [result] })).toMatchObject({ parts: [{ text: 'Done' }], files: [file] });
  });

  it('lists a blob once, under the name that its block gives it', () => {
    const data = { parts: [{ type: 'file', filename: 'a.pdf', url: `sessionlog-blob:${id}` }] };
    expect(entryOf({ type: 'message', data, blobs: [id] }).files).toEqual([{ name: 'a.pdf', source: { blob: id } }]);
  });

  it('shows those of an event that is no message', () => {
    expect(entryOf({ type: 'screenshot', data: null, blobs: [id] }).files).toEqual([{ source: { blob: id } }]);
  });
});

describe('Gemini CLI, Copilot CLI and OpenCode', () => {
  const thinking = { kind: 'thinking', text: 'Hm' };
  const call = { kind: 'call', callId: 'c', name: 'ls', text: '{}' };
  const result = { kind: 'result', callId: 'c', name: 'ls', text: 'a.txt', failed: false };
  const toolCalls = [{ id: 'c', name: 'ls', args: {}, status: 'success', resultDisplay: 'a.txt' }];
  const said = [
    { type: 'reasoning', text: 'Hm' },
    { type: 'text', text: 'Hi' },
  ];
  const [run, state] = [
    { type: 'tool', callID: 'c', tool: 'ls', id: 'prt' },
    { status: 'completed', input: {} },
  ];

  it.each([
    [{ type: 'gemini', content: 'Hi', thoughts: [{ description: 'Hm' }], toolCalls }],
    [{ info: {}, parts: [{ type: 'step-start' }, ...said, { ...run, state: { ...state, output: 'a.txt' } }] }],
    [{ content: [...said, { type: 'tool', id: 'c', name: 'ls', state: { ...state, content: [{ text: 'a.txt' }] } }] }],
  ])('shows the words, the reasoning and the tools of an answer (%#)', (data) => {
    expect(message('assistant', data)).toMatchObject({ parts: [thinking, text('Hi'), call, result] });
  });

  it('shows only the tools of a message that is written again', () => {
    const data = { type: 'gemini', content: 'Hi', toolCalls };
    expect(entryOf({ type: 'message.update', data })).toMatchObject({ parts: [call, result] });
    expect(entryOf({ type: 'message.update', data: { content: 'Hi' } })).toMatchObject({ kind: 'other' });
  });

  it("finds Copilot CLI's items in `data`", () => {
    const toolRequests = [{ toolCallId: 'c', name: 'ls', arguments: {}, type: 'function' }];
    const data = { type: 'assistant.message', data: { content: 'Hi', reasoningText: 'Hm', toolRequests } };
    expect(message('assistant', data)).toMatchObject({ parts: [thinking, text('Hi'), call] });
    const failure = { data: { toolCallId: 'c', success: false, error: { message: 'Denied' } } };
    expect(entryOf({ type: 'tool.execution_complete', data: failure })).toMatchObject({
      role: 'tool',
      parts: [{ kind: 'result', callId: 'c', text: 'Denied', failed: true }],
    });
  });
});
