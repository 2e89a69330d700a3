import type { AnswerOptions } from '@sessionlog/client/ai-sdk';

const stopping = new AbortController();
const answers = new Set<Promise<void>>();

export const untilShutdown: AnswerOptions = {
  signal: stopping.signal,
  waitUntil(work) {
    answers.add(work);
    void work.finally(() => answers.delete(work));
  },
};

/** Has each answer stored as far as it has come, so that its chat is free as soon as the next server is up. */
export async function endAnswers(): Promise<void> {
  stopping.abort();
  await Promise.allSettled(answers);
}
