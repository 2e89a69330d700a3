import { eventTimeOf } from './event-time';
import { DIALECTS, tagsOf, type EventTags, type Format } from './formats';
import { asRecord, type Reading } from './formats/reading';
import type { JsonLine } from './json-lines';

export type EventFields = EventTags & { time?: string };

/** Gives a file's lines, which it is shown in order, their events' fields. */
export class Describer {
  private lastMessage: { id: unknown; words: string | undefined } | undefined;

  constructor(private readonly format: Format) {}

  describe({ value, unreadable }: JsonLine): { fields: EventFields; reading: Reading } {
    if (unreadable) return { fields: { type: 'unreadable' }, reading: { isMessage: false } };
    const line = asRecord(value);
    const read = DIALECTS[this.format].read(line);
    const reading = this.repeats(read) ? { ...read, isMessage: false, type: 'message.update' } : read;
    const time = eventTimeOf(reading.time ?? line.timestamp);
    return { fields: { ...tagsOf(line, reading), ...(time && { time }) }, reading };
  }

  /** Gemini CLI writes its last message again each time that it gains tool calls or token counts. */
  private repeats({ isMessage, id, content }: Reading): boolean {
    if (this.format !== 'gemini-cli' || !isMessage) return false;
    const [before, words] = [this.lastMessage, JSON.stringify(content)];
    this.lastMessage = { id, words };
    return id !== undefined && before?.id === id && before.words === words;
  }
}
