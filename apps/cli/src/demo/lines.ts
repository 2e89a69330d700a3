import type { NewEvent } from '#client';
import { randomUUID } from 'node:crypto';

const message = (role: string, data: object): NewEvent => ({ type: 'message', role, id: randomUUID(), data });

export const user = (content: string) => message('user', { content });
export const assistant = (content: string) => message('assistant', { content });

/** The assistant's call of a tool, and the tool's answer. */
export function toolUse(preamble: string, name: string, input: object, output: string): NewEvent[] {
  const id = randomUUID();
  return [
    message('assistant', {
      content: [
        { type: 'text', text: preamble },
        { type: 'toolCall', id, name, arguments: input },
      ],
    }),
    message('toolResult', {
      toolCallId: id,
      toolName: name,
      isError: false,
      content: [{ type: 'text', text: output }],
    }),
  ];
}

/** An answer as a model streams it, a word to an event. */
export const deltas = (answer: string): NewEvent[] =>
  answer.split(/(?<= )/).map((text) => ({ type: 'delta', data: { text } }));
