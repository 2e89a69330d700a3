import { messageText } from './message-text';

const textOf = (data: unknown, enoughChars?: number) =>
  messageText(Buffer.from(JSON.stringify(data, null, 1)), enoughChars);
const part = (text: string, type = 'text') => ({ type, text });

it.each([
  ['a string', 'Hi "you"', 'Hi "you"'],
  ['content', { role: 'user', content: 'Hi' }, 'Hi'],
  ['text parts and strings', { content: [part('One'), 'two', part('three', 'output_text')] }, 'One\ntwo\nthree'],
  ['parts without a type', { parts: [{ text: 'Hi' }] }, 'Hi'],
  ['content before parts before text', { text: 'no', parts: ['Hi'], content: [] }, 'Hi'],
  ['a message', { type: 'assistant', message: { content: [part('Hi')] } }, 'Hi'],
  ['a payload', { payload: { content: [part('Hi', 'input_text')] } }, 'Hi'],
  ['data within data', { type: 'human', data: { content: 'Hi' } }, 'Hi'],
  ['the outer before the inner', { message: { content: 'no' }, text: 'Hi' }, 'Hi'],
  [
    'no reasoning and no tool call',
    { content: [part('Hm', 'reasoning'), { type: 'tool_use', input: { text: 'x' } }] },
    '',
  ],
  ['no reasoning that is called text', { content: [part('Hm', 'reasoning_text'), part('So', 'summary_text')] }, ''],
  [
    'no thought',
    {
      parts: [
        { text: 'Hm', thought: true },
        { text: 'Hi', thought: false },
      ],
    },
    'Hi',
  ],
  ['nothing two levels down', { data: { message: { content: 'no' } } }, ''],
  ['nothing of other values', [null, 7, 'no'], ''],
])('takes %s', (_, data, text) => {
  expect(textOf(data)).toBe(text);
});

it('stops at the part with which it has enough', () => {
  expect(textOf({ content: ['one', 'two', 'three'] }, 4)).toBe('one\ntwo');
});
