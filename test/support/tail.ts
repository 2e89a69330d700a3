/* eslint-disable @typescript-eslint/no-explicit-any -- specs look into frames freely */
import type { IncomingMessage } from 'node:http';
import { createParser } from 'eventsource-parser';
import { eventually } from './eventually';

export interface Frame {
  /** `event` for a default frame. */
  name: string;
  id: string | undefined;
  text: string;
  body: any;
}

/** Collects the frames of a live stream. */
export class Tail {
  readonly frames: Frame[] = [];
  readonly comments: string[] = [];
  /** Resolves when either side has ended the stream. */
  readonly ended: Promise<void>;
  isOpen = true;

  constructor(readonly response: IncomingMessage) {
    const parser = createParser({
      onEvent: ({ event = 'event', id, data }) =>
        this.frames.push({ name: event, id, text: data, body: JSON.parse(data) }),
      onComment: (comment) => this.comments.push(comment),
    });
    response.setEncoding('utf8').on('data', (text: string) => parser.feed(text));
    response.on('error', () => undefined);
    this.ended = new Promise<void>((resolve) => response.on('close', resolve)).then(() => void (this.isOpen = false));
  }

  /** The bodies of the frames of one name so far. */
  named(name: string): any[] {
    return this.frames.filter((frame) => frame.name === name).map(({ body }) => body);
  }

  get events(): any[] {
    return this.named('event');
  }

  /** Waits for `count` frames of one name, and gives the body of the last of them. */
  async until(name: string, count = 1): Promise<any> {
    await eventually(() => !this.isOpen || this.named(name).length >= count, { everyMs: 5 });
    if (this.named(name).length >= count) return this.named(name)[count - 1];
    throw new Error(`The stream ended before ${name} ${count}, with: ${this.frames.at(-1)?.text.slice(0, 500)}`);
  }

  close(): void {
    this.response.destroy();
  }
}
