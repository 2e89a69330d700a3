// AG-UI's client refuses an event of over 10 Mi characters, so a long thread cannot be sent as one snapshot.
import { EventType, type BaseEvent, type Message } from '@ag-ui/client';
import { callsOf } from './tool-results';

const BATCH_CHARS = 4 * 1024 * 1024;
/** As JSON, a character may take six. */
const DELTA_CHARS = 1024 * 1024;

export interface Piece {
  messages: Message[];
  /** They fill in the long texts that were left out of the messages. */
  events: BaseEvent[];
}

/** There is always at least one. */
export function* piecesOf(messages: readonly Message[]): Generator<Piece, void> {
  let piece: Piece = { messages: [], events: [] };
  let chars = 0;
  for (const whole of messages) {
    const isLarge = JSON.stringify(whole).length > BATCH_CHARS;
    const message = isLarge ? withoutTexts(whole) : whole;
    const size = JSON.stringify(message).length;
    if (chars > 0 && chars + size > BATCH_CHARS) {
      yield piece;
      [piece, chars] = [{ messages: [], events: [] }, 0];
    }
    piece.messages.push(message);
    if (isLarge) piece.events.push(...textEvents(whole));
    chars += size;
  }
  yield piece;
}

function withoutTexts(message: Message): Message {
  const toolCalls = callsOf(message).map((call) => ({ ...call, function: { ...call.function, arguments: '' } }));
  return {
    ...message,
    ...(typeof message.content === 'string' && { content: '' }),
    ...(toolCalls.length > 0 && { toolCalls }),
  } as Message;
}

/** A client adds these to the message or the call that it has by that id, whatever its role. */
function* textEvents(message: Message): Generator<BaseEvent, void> {
  if (typeof message.content === 'string') {
    const messageId = message.id;
    yield { type: EventType.TEXT_MESSAGE_START, messageId };
    for (const delta of deltasOf(message.content)) yield { type: EventType.TEXT_MESSAGE_CONTENT, messageId, delta };
    yield { type: EventType.TEXT_MESSAGE_END, messageId };
  }
  for (const { id: toolCallId, function: call } of callsOf(message)) {
    yield { type: EventType.TOOL_CALL_START, toolCallId, toolCallName: call.name, parentMessageId: message.id };
    for (const delta of deltasOf(call.arguments)) yield { type: EventType.TOOL_CALL_ARGS, toolCallId, delta };
    yield { type: EventType.TOOL_CALL_END, toolCallId };
  }
}

function* deltasOf(text: string): Generator<string, void> {
  for (let start = 0; start < text.length; start += DELTA_CHARS) yield text.slice(start, start + DELTA_CHARS);
}
