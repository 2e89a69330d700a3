import type { UIMessageChunk } from 'ai';
import type { LeasedRun } from '../../with-lease';
import { encodeRecord } from '../shared/encoding';
import { settingsOf, type AdapterOptions } from '../shared/options';
import { chatRef, EVENT } from './chat-log';

/** The writer refuses more once 64 Mi characters are waiting, which a few large tool results can make. */
const FLUSH_AT_CHARS = 16 * 1024 * 1024;

export interface RecordOptions extends AdapterOptions {
  chatId: string;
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
    await run.append({ type: EVENT.start, id, raw: encodeRecord({}) }, { durability });
    begin();
    await copy(recorded, run, id, durability);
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

async function copy(
  source: ReadableStream<UIMessageChunk>,
  run: LeasedRun,
  id: string,
  durability: AdapterOptions['durability'],
): Promise<void> {
  const writer = run.writer({ durability });
  const reader = source.getReader();
  // A source's own error may hold secrets, so readers are told only that it failed.
  const failure: UIMessageChunk = { type: 'error', errorText: 'The answer failed before it was complete.' };
  try {
    let unflushedChars = 0;
    for (;;) {
      const next = await reader.read().catch(() => undefined);
      if (next?.done) break;
      const raw = JSON.stringify(next?.value ?? failure);
      writer.write({ type: EVENT.chunk, id, raw });
      if (!next) break;
      if ((unflushedChars += raw.length) < FLUSH_AT_CHARS) continue;
      await writer.flush();
      unflushedChars = 0;
    }
    writer.write({ type: EVENT.end, id, raw: encodeRecord({}) });
  } catch (error) {
    // The application's `onFinish` runs only if someone reads the answer to its end.
    reader.releaseLock();
    await source.pipeTo(new WritableStream()).catch(() => undefined);
    throw error;
  }
}
