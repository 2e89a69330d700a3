import { charsIn } from './batches';
import type { Blobs } from './blobs';
import type { Fields } from './caller';
import { badResponse, isSessionlogError, SessionlogError, tooLarge, unavailable } from './errors';
import { childTexts, memberText, tryParse } from './json-text';
import { limits } from './limits';
import type { PageInfo, RawEvent, SessionEvent, SessionOptions } from './types/events';

/** Leaves room for a request's other fields. */
const INLINE_BYTES = limits.requestBytes - 512 * 1024;
/** With this much large data, a page ends early. */
const PAGE_BYTES = 64 * 1024 * 1024;
const MOST_READS = 3;
const UTF8_BYTES_PER_CHAR = 3;

const encoder = new TextEncoder();

/** The event was redacted or removed after it had been read. Reading it again says which. */
export const overtaken = Symbol('overtaken');

type Reading = Pick<Fields, 'getToken'> & SessionOptions & { ref: string; raw?: boolean };

/** Whether these events' texts alone are more than a request may have. */
function exceedRequest(events: readonly string[]): boolean {
  if (charsIn(events) * UTF8_BYTES_PER_CHAR <= limits.requestBytes) return false;
  return events.reduce((sum, text) => sum + encoder.encode(text).length, 0) > limits.requestBytes;
}

/** Moves the data of a batch that is too large into blobs, and brings it back for readers. */
export class LargeData {
  constructor(private readonly blobs: Blobs) {}

  /** Has `append` send the events: as they are, unless that makes the request too large. */
  async fitting(
    ref: string,
    events: readonly string[],
    options: SessionOptions,
    append: (events: readonly string[]) => Promise<string>,
  ): Promise<string> {
    try {
      if (!exceedRequest(events)) return await append(events);
    } catch (error) {
      if (!isSessionlogError(error, 'TOO_LARGE') || error.problem.limit !== limits.requestBytes) throw error;
    }
    return append(await this.moveOut(ref, events, options));
  }

  /** The largest first, and no more than it takes. The same events give the same batch, so that a retry is `replayed`. */
  private async moveOut(
    ref: string,
    events: readonly string[],
    { principal, signal }: SessionOptions,
  ): Promise<string[]> {
    if (events.length > limits.eventsPerRequest)
      throw tooLarge(`events may have ${limits.eventsPerRequest} items.`, limits.eventsPerRequest);
    const batch = [...events];
    const sizes = events.map((text, index) => ({ index, bytes: encoder.encode(text).length }));
    let total = sizes.reduce((sum, { bytes }) => sum + bytes, 0);

    for (const { index, bytes } of sizes.sort((a, b) => b.bytes - a.bytes)) {
      if (total <= INLINE_BYTES) break;
      const event = events[index] as string;
      const data = encoder.encode(memberText(event, 'data'));
      // What makes it large is not its data, and the server says what is wrong with that.
      if (data.length < bytes / 2) continue;
      if (data.length > limits.dataBlobBytes)
        throw tooLarge(`The data of events[${index}] may have ${limits.dataBlobBytes} bytes.`, limits.dataBlobBytes);
      const { id } = await this.blobs.upload(ref, data, { content_type: 'application/json', principal, signal });
      batch[index] = withDataBlob(event, id);
      total -= bytes - batch[index].length;
    }
    return batch;
  }

  /** Gives the event its data in place of its `data_blob`. Returns the bytes that this took. */
  async bringBack(event: SessionEvent, { raw, ...session }: Reading): Promise<number | typeof overtaken> {
    if (event.data_blob === undefined) return 0;
    try {
      const bytes = await this.blobs.read({ ...session, id: event.data_blob });
      const text = new TextDecoder().decode(bytes);
      if ((event.data = tryParse(text)) === undefined) throw badResponse(`The data of event ${event.seq} is not JSON`);
      if (raw) (event as RawEvent).raw = text.trim();
      delete event.data_blob;
      return bytes.length;
    } catch (error) {
      if (isSessionlogError(error, 'NOT_FOUND')) return overtaken;
      if (!isSessionlogError(error, 'DATA_LOSS')) throw error;
      const missing = { from_seq: event.seq, to_seq: event.seq };
      throw new SessionlogError<'DATA_LOSS'>(
        { ...error.problem, missing, resume_cursor: event.cursor },
        { cause: error },
      );
    }
  }

  /** `read` gives a page and its list of events, which this may cut short. */
  async page<Page extends PageInfo>(read: () => Promise<[Page, SessionEvent[]]>, reading: Reading): Promise<Page> {
    for (let attempt = 0; attempt < MOST_READS; attempt++) {
      const [page, events] = await read();
      const filled = await this.fill(events, reading);
      if (filled === events.length) return page;
      events.length = filled;
      const last = events.at(-1);
      if (last) return { ...page, has_more: true, next_cursor: last.cursor };
    }
    throw unavailable('Events were removed faster than their data could be read');
  }

  /** How many events, from the first, have their data. A loss is reported only once the reader has all before it. */
  private async fill(events: readonly SessionEvent[], reading: Reading): Promise<number> {
    let total = 0;
    for (const [index, event] of events.entries()) {
      if (event.data_blob === undefined) continue;
      if (total >= PAGE_BYTES) return index;
      const bytes = await this.bringBack(event, reading).catch((error: unknown) => {
        if (index === 0 || !isSessionlogError(error, 'DATA_LOSS')) throw error;
        return null;
      });
      // After a redaction, the events before it may be out of date too.
      if (bytes === overtaken) return 0;
      if (bytes === null) return index;
      total += bytes;
    }
    return events.length;
  }
}

function withDataBlob(event: string, id: string): string {
  const texts = childTexts(event);
  const members = texts.flatMap((name, index) =>
    index % 2 === 0 && name !== '"data"' ? `${name}:${texts[index + 1]}` : [],
  );
  return `{${[...members, `"data_blob":"${id}"`].join()}}`;
}
