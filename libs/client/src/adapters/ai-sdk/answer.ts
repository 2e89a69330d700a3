import { generateId, type UIMessage, type UIMessageChunk } from 'ai';
import { isSessionlogError } from '../../errors';
import { abortable, Scope } from '../../waiting';
import { Assembly, closed } from './assemble';
import { busy } from './chat-error';
import { EVENT, storeEvent, type ChatPlace, type MessageState } from './chat-log';
import { blobsOf, Uploads, withFileUrls } from './files';
import { holdChat, lastEventOf, openChat, type HeldChat } from './open-chat';
import { ENDINGS, restOf } from './replay';
import { messageEvent, type Transcript } from './transcript';
import { fitForModel, planTurn, type ChatRequest } from './turn';

/** Makes an answer, usually with `streamText(…).toUIMessageStream()`. */
export type Generate<Message extends UIMessage = UIMessage> = (turn: {
  chatId: string;
  /** The chat as it is stored, with its files in `data:` URLs, ready for `convertToModelMessages`. */
  messages: Message[];
  abortSignal: AbortSignal;
}) => ReadableStream<UIMessageChunk> | PromiseLike<ReadableStream<UIMessageChunk>>;

export interface AnswerOptions {
  /** Given the answer's work, which outlasts the request. On a serverless host, pass `waitUntil` or `after`. */
  waitUntil?: (work: Promise<void>) => void;
  /** Ends the answer and stores what there is, as when the server shuts down. Do not pass the request's signal. */
  signal?: AbortSignal;
}

const NOT_STORED: UIMessageChunk = { type: 'error', errorText: 'The answer could not be saved.' };

/** Stores the user's turn, and gives the answer's chunks. The answer goes on if nobody reads them. */
export async function startAnswer(
  place: ChatPlace,
  request: ChatRequest,
  generate: Generate,
  { waitUntil, signal }: AnswerOptions,
): Promise<ReadableStream<UIMessageChunk>> {
  const { chatId, onError = console.error } = place;
  // Taking the lease creates the chat, which a request that is refused must not do.
  const { transcript, answering } = await openChat(place);
  if (answering) throw busy();
  planned(place, transcript, request);

  let page: ReadableStreamDefaultController<UIMessageChunk> | undefined;
  const live = new ReadableStream<UIMessageChunk>({
    start: (controller) => void (page = controller),
    cancel: () => (page = undefined),
  });
  const show = (chunk: UIMessageChunk) => page?.enqueue(chunk);

  let begin = () => {};
  const begun = new Promise<void>((resolve) => (begin = resolve));
  const work = holdChat(place, async (chat) => {
    const { messages, ...turn } = await storeTurn(place, chat, request);
    begin();
    const source = (abortSignal: AbortSignal) => generate({ chatId, messages, abortSignal });
    return writeAnswer(place, chat, { ...turn, source, show, signal });
  });
  await Promise.race([begun, work]);

  // The page hears of the end only once the message is stored and the chat is free for its next request.
  const done = work
    .catch((error: unknown) => {
      // These say that the chat was deleted, or taken by another writer.
      if (!isSessionlogError(error, 'SESSION_TAKEN_OVER', 'PERMISSION_DENIED')) onError(error);
      return [NOT_STORED];
    })
    .then((ending) => {
      ending.forEach(show);
      page?.close();
    });
  waitUntil?.(done);
  return live;
}

function planned(place: ChatPlace, transcript: Transcript, request: ChatRequest) {
  const uploads = new Uploads(place, transcript.messages);
  return { uploads, ...planTurn(transcript, request, (url) => uploads.knows(url) || !!place.allowFileUrl?.(url)) };
}

async function storeTurn(place: ChatPlace, { transcript, run, holder }: HeldChat, request: ChatRequest) {
  const { uploads, kept, message: given } = planned(place, transcript, request);
  const message = given && (await uploads.message(given));
  const continued = message?.role === 'assistant' ? message : undefined;
  const history = transcript.messages.slice(0, kept).concat(message ?? []);
  const messages = await withFileUrls({ ...place, fileUrl: undefined }, fitForModel(history, continued));

  const dropped = transcript.entries[kept]?.message;
  const change = message ? [messageEvent(message)] : dropped ? [storeEvent(EVENT.rewind, dropped.id)] : [];
  const start = { ...storeEvent(EVENT.start, holder, { epoch: run.epoch }), role: 'assistant' };
  await run.append([...change, start], { durability: place.durability });
  return { messages, continued, uploads };
}

interface Answer {
  source: (signal: AbortSignal) => ReturnType<Generate>;
  /** The message that the answer goes on with. */
  continued: UIMessage | undefined;
  uploads: Uploads;
  show: (chunk: UIMessageChunk) => void;
  signal: AbortSignal | undefined;
}

/** Copies the chunks to the page and the draft, and stores the message. Returns the chunks that end the page's stream. */
async function writeAnswer(place: ChatPlace, { run, holder }: HeldChat, answer: Answer): Promise<UIMessageChunk[]> {
  const { continued, uploads, show, signal } = answer;
  const { durability, onError = console.error } = place;
  const scope = new Scope(signal ? AbortSignal.any([run.signal, signal]) : run.signal);
  const sent = new Assembly();
  const blobs = new Set(continued ? blobsOf(continued) : []);
  let id = continued?.id;
  let finish: UIMessageChunk | undefined;
  let state: MessageState | undefined;

  const send = async (chunk: UIMessageChunk) => {
    const stored = await uploads.item(chunk, blobs, scope.signal);
    sent.add(stored);
    if (chunk.type === 'finish') finish = chunk;
    else show(chunk);
    await run.draft.write(stored);
  };
  try {
    for await (const chunk of chunksUntil(scope.signal, answer.source)) {
      id ??= (chunk.type === 'start' && chunk.messageId) || generateId();
      if (chunk.type !== 'start' && sent.chunks.length === 0) await send({ type: 'start', messageId: id });
      await send(chunk.type === 'start' ? { ...chunk, messageId: id } : chunk);
    }
    state = sent.has('error') ? 'failed' : sent.has('abort') ? 'stopped' : undefined;
  } catch (error) {
    if (!scope.signal.aborted) onError(error);
    state = run.signal.aborted ? 'stopped' : signal?.aborted ? 'interrupted' : 'failed';
  } finally {
    scope.close();
  }

  const written = await sent.message(id ?? holder, continued);
  const message = state ? closed(written) : written;
  const last = lastEventOf(holder, message, state);
  if (state && last.type === EVENT.end) await run.draft.write(ENDINGS[state]);
  await run.append(last, { durability });
  if (!state) return finish ? [finish] : [];
  return [...(sent.chunks.length > 0 ? await restOf(message, sent, continued) : []), ENDINGS[state]];
}

/** Throws once `signal` aborts, also if the model takes no notice of it. */
async function* chunksUntil(signal: AbortSignal, source: Answer['source']): AsyncGenerator<UIMessageChunk> {
  signal.throwIfAborted();
  const reader = (await abortable(Promise.resolve(source(signal)), signal)).getReader();
  try {
    for (;;) {
      const { done, value } = await abortable(reader.read(), signal);
      if (done) return;
      yield value;
    }
  } finally {
    reader.cancel().catch(() => undefined);
  }
}
