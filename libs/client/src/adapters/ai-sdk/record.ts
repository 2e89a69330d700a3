import type { UIMessage, UIMessageChunk } from 'ai';
import type { LeasedRun } from '../../with-lease';
import { encodeRecord } from '../shared/encoding';
import { settingsOf, type AdapterOptions } from '../shared/options';
import { Reading } from '../shared/reading';
import { chatRef, EVENT } from './chat-log';
import { completeAnswer, latestMarker } from './recording';
import { chunksOf, ENDINGS } from './replay';
import { resumesFromNothing } from './resume-style';
import { isWaiting } from './tool-answers';

/** The writer refuses more once 64 Mi characters are waiting, which a few large tool results can make. */
const FLUSH_AT_CHARS = 16 * 1024 * 1024;

export interface RecordOptions extends AdapterOptions {
  chatId: string;
  /** As given to `toUIMessageStream`. Only these have the results of the page's own tools, which a reload must show. */
  originalMessages?: readonly UIMessage[];
  /** How long after a crash of this process its readers are told. Default: 15. */
  leaseSeconds?: number;
  /** Told if the recording fails, or a newer answer displaces it. The live answer goes on. Default: `console.error`. */
  onError?: (error: unknown) => void;
  /** Given the recording, which outlasts the request. On a serverless host, pass `waitUntil` or `after`. */
  waitUntil?: (recording: Promise<void>) => void;
}

/**
 * Records an answer so that it can be resumed, and gives the same chunks for the response. The answer is read to its
 * end even if the response is cancelled. Rejects, and cancels `source`, if the recording cannot begin.
 */
export async function recordUIMessageStream<Chunk extends UIMessageChunk>(
  source: ReadableStream<Chunk>,
  options: RecordOptions,
): Promise<ReadableStream<Chunk>> {
  const { client, chatId, prefix, principal, durability, leaseSeconds = 15, onError = console.error } = options;
  const ref = chatRef(chatId, prefix);
  const id = crypto.randomUUID();
  const lease = { holder: id, force: true, ttl_seconds: leaseSeconds, create: settingsOf(options), principal };

  let begin = () => {};
  const begun = new Promise<void>((resolve) => (begin = resolve));
  const [live, recorded] = source.tee();
  const recording = client.withLease(ref, lease, async (run) => {
    const before = await messageBefore(options, ref);
    await run.append({ type: EVENT.start, id, raw: encodeRecord({}) }, { durability });
    begin();
    await copy(recorded, run, { id, before, durability });
  });
  try {
    await Promise.race([begun, recording]);
  } catch (error) {
    await Promise.allSettled([live.cancel(error), recorded.cancel(error)]);
    throw error;
  }

  const done = recording.catch(onError);
  options.waitUntil?.(done);
  // The response ends only once the log says so too, or a reload just after it would replay the answer.
  return live.pipeThrough(new TransformStream<Chunk, Chunk>({ flush: () => done }));
}

/** The message that the answer may go on with. Without `originalMessages`, the last one, if it waits for the user. */
async function messageBefore(options: RecordOptions, ref: string): Promise<UIMessage | undefined> {
  if (!(await resumesFromNothing())) return undefined;
  if (options.originalMessages) return options.originalMessages.at(-1);
  const reading = new Reading(options, ref);
  try {
    const end = await latestMarker(reading);
    if (end?.type !== EVENT.end) return undefined;
    const finish = (await reading.latestRetained({ type: EVENT.chunk, largeData: false }))
      ?.data as UIMessageChunk | null;
    if (finish?.type !== 'finish' || finish.finishReason !== 'tool-calls') return undefined;
    const last = (await completeAnswer(reading, end, Boolean))?.message;
    if (!last?.parts.some(isWaiting)) return undefined;
    // The user has answered these, and a page that is reloaded must not ask again.
    const parts = last.parts.map((part) => (isWaiting(part) ? { ...part, state: 'input-streaming' } : part));
    return { ...last, parts } as UIMessage;
  } catch {
    // A history that cannot be read is no reason not to record a new answer.
    return undefined;
  }
}

async function copy(
  source: ReadableStream<UIMessageChunk>,
  run: LeasedRun,
  { id, before, durability }: Pick<AdapterOptions, 'durability'> & { id: string; before: UIMessage | undefined },
): Promise<void> {
  const writer = run.writer({ durability });
  const reader = source.getReader();
  try {
    let unflushedChars = 0;
    for (;;) {
      const next = await reader.read().catch(() => undefined);
      if (next?.done) break;
      const chunk = next?.value ?? ENDINGS.failed;
      const repeated = before && chunk.type === 'start' && chunk.messageId === before.id ? chunksOf(before) : [];
      before = undefined;
      for (const raw of [...repeated, chunk].map((each) => JSON.stringify(each))) {
        writer.write({ type: EVENT.chunk, id, raw });
        if ((unflushedChars += raw.length) < FLUSH_AT_CHARS) continue;
        await writer.flush();
        unflushedChars = 0;
      }
      if (!next) break;
    }
    writer.write({ type: EVENT.end, id, raw: encodeRecord({}) });
  } catch (error) {
    // The application's `onFinish` runs only if someone reads the answer to its end.
    reader.releaseLock();
    await source.pipeTo(new WritableStream()).catch(() => undefined);
    throw error;
  }
}
