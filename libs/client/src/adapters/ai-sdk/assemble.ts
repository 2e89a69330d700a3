import { isToolUIPart, readUIMessageStream, type UIMessage, type UIMessageChunk } from 'ai';

export type Part = UIMessage['parts'][number];

const UNFINISHED_TOOL = 'The answer ended before this tool had finished.';

/** Collects an answer's chunks. It joins neighbouring deltas, since the AI SDK copies the message for each chunk. */
export class Assembly {
  readonly chunks: UIMessageChunk[] = [];

  constructor(chunks: Iterable<UIMessageChunk> = []) {
    for (const chunk of chunks) this.add(chunk);
  }

  get messageId(): string | undefined {
    return this.chunks.find((chunk) => chunk.type === 'start')?.messageId;
  }

  has(type: UIMessageChunk['type']): boolean {
    return this.chunks.some((chunk) => chunk.type === type);
  }

  add(chunk: UIMessageChunk): void {
    const last = this.chunks.at(-1);
    if (isDelta(chunk) && isDelta(last) && last.type === chunk.type && last.id === chunk.id) {
      this.chunks[this.chunks.length - 1] = { ...last, ...chunk, delta: last.delta + chunk.delta };
    } else {
      this.chunks.push(chunk);
    }
  }

  /** The message as a page would have it. `before` is the message that the chunks go on with, if its id is `id`. */
  async message(id: string, before?: UIMessage): Promise<UIMessage> {
    let message: UIMessage = before?.id === id ? structuredClone(before) : { id, role: 'assistant', parts: [] };
    // A `start` makes the reader report the message, which the beginning of a step does not.
    const chunks: UIMessageChunk[] = [...this.chunks, { type: 'start', messageId: id }];
    for await (const snapshot of readUIMessageStream({ message, stream: streamOf(chunks) })) message = snapshot;
    return message;
  }
}

function isDelta(chunk: UIMessageChunk | undefined) {
  return chunk?.type === 'text-delta' || chunk?.type === 'reasoning-delta';
}

export function streamOf<Item>(items: readonly Item[]): ReadableStream<Item> {
  return new ReadableStream({
    start(controller) {
      for (const item of items) controller.enqueue(item);
      controller.close();
    },
  });
}

export function isBlank(part: Part): boolean {
  return part.type === 'step-start' || (part.type === 'text' && part.text === '');
}

/** Ends what an answer that was cut short has left open, so that no page waits for it and no tool runs twice. */
export function closed(message: UIMessage): UIMessage {
  const parts = message.parts.map((part): Part => {
    if (part.type === 'text' || part.type === 'reasoning') return { ...part, state: 'done' };
    if (!isToolUIPart(part)) return part;
    if (part.state === 'approval-responded' && !part.approval.approved) {
      return { ...part, state: 'output-denied' } as Part;
    }
    const isOver = part.state === 'output-available' ? !part.preliminary : part.state.startsWith('output-');
    if (isOver || part.state === 'approval-requested') return part;
    const failure = { state: 'output-error', errorText: UNFINISHED_TOOL, output: undefined, preliminary: undefined };
    return { ...part, ...failure, input: part.input ?? {} } as Part;
  });
  return { ...message, parts };
}
