import { withChunks } from './draft';
import { joined, piecesOf } from './pieces';

const partsOf = (chunks) =>
  joined(
    [],
    chunks.flatMap((chunk) => piecesOf(chunk)),
  ).map(({ kind, name, text }) => [kind, name, text].filter(Boolean).join(' '));
const anthropic = (index, delta) => ({ type: 'content_block_delta', index, delta });
const openAi = (delta) => ({ choices: [{ delta }] });

it.each(
  Object.entries({
    Anthropic: [
      anthropic(0, { type: 'thinking_delta', thinking: 'Hm' }),
      anthropic(0, { type: 'signature_delta', signature: 'x' }),
      anthropic(1, { type: 'text_delta', text: 'H' }),
      anthropic(1, { type: 'text_delta', text: 'i' }),
      { type: 'content_block_start', index: 2, content_block: { type: 'tool_use', name: 'ls', input: {} } },
      anthropic(2, { type: 'input_json_delta', partial_json: '{' }),
      anthropic(2, { type: 'input_json_delta', partial_json: '}' }),
    ],
    'chat completions': [
      openAi({ role: 'assistant', content: '', reasoning_content: 'Hm' }),
      openAi({ content: 'Hi' }),
      openAi({ tool_calls: [{ index: 0, id: 'c', function: { name: 'ls', arguments: '{' } }] }),
      openAi({ tool_calls: [{ index: 0, function: { arguments: '}' } }] }),
    ],
    'the AI SDK': [
      { type: 'reasoning-delta', id: 'r', delta: 'Hm' },
      { type: 'text-start', id: 't' },
      { type: 'text-delta', id: 't', delta: 'Hi' },
      { type: 'tool-input-start', toolCallId: 'c', toolName: 'ls' },
      { type: 'tool-input-delta', toolCallId: 'c', inputTextDelta: '{}' },
      { type: 'tool-input-available', toolCallId: 'c', toolName: 'ls', input: {} },
      { type: 'tool-output-available', toolCallId: 'c', output: 'a.txt' },
    ],
    'AG-UI': [
      { type: 'REASONING_MESSAGE_CONTENT', delta: 'Hm' },
      { type: 'TEXT_MESSAGE_CONTENT', delta: 'Hi' },
      { type: 'TOOL_CALL_START', toolCallId: 'c', toolCallName: 'ls' },
      { type: 'TOOL_CALL_ARGS', toolCallId: 'c', delta: '{}' },
      { type: 'TOOL_CALL_RESULT', toolCallId: 'c', content: 'a.txt' },
      { type: 'STATE_DELTA', delta: [] },
    ],
  }),
)('keeps reasoning, text and arguments apart, as %s streams them', (_, chunks) =>
  expect(partsOf(chunks)).toEqual(['thinking Hm', 'text Hi', 'call ls {}']),
);

it("goes by the event's type too", () => {
  const kinds = ['reasoning.delta', 'tool_call_delta', 'response.refusal.delta', 'response.output_text.delta'].map(
    (type) => piecesOf({ delta: 'x' }, type)[0].kind,
  );
  expect(kinds).toEqual(['thinking', 'call', 'refusal', 'text']);
});

it('joins calls that are streamed side by side', () => {
  const piece = (toolCallId, delta) => ({ type: 'TOOL_CALL_ARGS', toolCallId, delta });
  expect(partsOf([piece('a', '1'), piece('b', '2'), piece('a', '3')])).toEqual(['call 13', 'call 2']);
});

it('begins a draft anew when a stream does, or a run', () => {
  const first = withChunks(null, { epoch: 1, first_index: 0, chunks: ['a', null, 7] });
  const next = (epoch, first_index) => withChunks(first, { epoch, first_index, chunks: ['b'] }).parts[0].text;
  expect([next(1, 3), next(1, 0), next(2, 3)]).toEqual(['ab', 'b', 'b']);
});
