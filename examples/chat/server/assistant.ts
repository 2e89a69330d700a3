import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import type { Generate } from '@sessionlog/client/ai-sdk';
import { convertToModelMessages, stepCountIs, streamText, tool } from 'ai';
import type { InferUITools, UIDataTypes, UIMessage } from 'ai';
import { z } from 'zod';
import { scriptedModel } from './scripted-model';
import { settings } from './settings';

const { CHAT_MODEL, CHAT_BASE_URL: baseURL, CHAT_API_KEY: apiKey } = settings;

export const modelName = CHAT_MODEL || null;

const model =
  modelName && baseURL ? createOpenAICompatible({ name: 'provider', baseURL, apiKey })(modelName) : scriptedModel;

const tools = {
  bookTable: tool({
    description: 'Book a table at a pretend restaurant.',
    inputSchema: z.object({ guests: z.number().int().min(1), time: z.string() }),
    needsApproval: true,
    execute: ({ guests }) => ({ table: guests + 10 }),
  }),
};

export type ChatMessage = UIMessage<unknown, UIDataTypes, InferUITools<typeof tools>>;

export const answer: Generate<ChatMessage> = async ({ messages, abortSignal }) =>
  streamText({
    model,
    tools,
    abortSignal,
    system: 'You are a helpful assistant. Write plain text, without Markdown.',
    messages: await convertToModelMessages(messages),
    stopWhen: stepCountIs(5),
  }).toUIMessageStream({ onError: () => 'The model could not answer.' });
