// No intelligence here: it follows three rules, so that the app can be tried without a provider's key.
import { generateId, simulateReadableStream, type LanguageModel } from 'ai';

type Model = Extract<LanguageModel, { specificationVersion: 'v3' }>;
type Prompt = Parameters<Model['doStream']>[0]['prompt'];
type StreamPart = Awaited<ReturnType<Model['doStream']>>['stream'] extends ReadableStream<infer Part> ? Part : never;

const WORD_MS = 40;
const HIGHEST_COUNT = 10_000;
const OPENINGS = ['Got it.', 'Noted.', 'Thanks.', 'All right.', 'I see.'];

export const scriptedModel: Model = {
  specificationVersion: 'v3',
  provider: 'scripted',
  modelId: 'scripted',
  supportedUrls: {},
  doGenerate: () => Promise.reject(new Error('The scripted model only streams.')),
  doStream: ({ prompt }) =>
    Promise.resolve({ stream: simulateReadableStream({ chunks: replyTo(prompt), chunkDelayInMs: WORD_MS }) }),
};

function replyTo(prompt: Prompt): StreamPart[] {
  const last = prompt.at(-1);
  if (last?.role === 'tool') {
    const isBooked = last.content.some((part) => part.type === 'tool-result' && part.output.type === 'json');
    return [...words(isBooked ? 'Your table is booked. Enjoy!' : 'I have not booked anything.'), finish('stop')];
  }

  const parts = last?.role === 'user' ? last.content : [];
  const text = parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join(' ');
  if (/\bbook a table\b/i.test(text)) {
    const input = JSON.stringify({ guests: Number(/[1-9]\d?/.exec(text)?.[0] ?? 2), time: '20:00' });
    const call = { type: 'tool-call', toolCallId: generateId(), toolName: 'bookTable', input } as const;
    return [...words('I can book that, if you agree.'), call, finish('tool-calls')];
  }

  const length = Math.min(Number(/\bcount to (\d+)/i.exec(text)?.[1] ?? 0), HIGHEST_COUNT);
  if (length > 0) return [...words(Array.from({ length }, (_, index) => index + 1).join(' ')), finish('stop')];

  const files = parts.flatMap((part) => (part.type === 'file' ? (part.filename ?? part.mediaType) : []));
  const reply = [
    OPENINGS[Math.floor(Math.random() * OPENINGS.length)],
    text &&
      `You wrote ${text.trim().split(/\s+/).length} word(s) in turn ${prompt.filter(({ role }) => role === 'user').length}.`,
    files.length > 0 && `You attached ${files.join(' and ')}.`,
  ];
  return [...words(reply.filter(Boolean).join(' ')), finish('stop')];
}

function words(text: string): StreamPart[] {
  const id = generateId();
  const deltas = text.split(/(?= )/).map((delta) => ({ type: 'text-delta', id, delta }) as const);
  return [{ type: 'text-start', id }, ...deltas, { type: 'text-end', id }];
}

function finish(unified: 'stop' | 'tool-calls'): StreamPart {
  const inputTokens = { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 };
  const usage = { inputTokens, outputTokens: { total: 0, text: 0, reasoning: 0 } };
  return { type: 'finish', finishReason: { unified, raw: undefined }, usage };
}
