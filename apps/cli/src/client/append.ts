import { isSessionlogError, memberText, type BatchWriter, type NewEvent } from '#client';
import { isBlobId, isRecord, isTag } from '#domain';
import { describeLine, LineError, readJsonLines, type JsonLine } from '#transcripts';
import { codeOf, count, messageOf, printProgress, printResult } from '../output';
import { connect, type ClientCommandOptions } from './connect';
import { printable } from './terminal';

interface AppendOptions extends ClientCommandOptions {
  type?: string;
  role?: string;
  expectedSeq?: number;
}

const EVENT_FIELDS = ['type', 'role', 'id', 'system', 'data'];
const MAX_UNSENT_BYTES = 4 * 1024 * 1024;

export async function appendCommand(ref: string, options: AppendOptions): Promise<void> {
  const client = await connect(options);
  if (process.stdin.isTTY) printProgress('Type one JSON value on each line, then Ctrl-D.');

  const writer = client.writer(ref, { expected_seq: options.expectedSeq });
  let appended = 0;
  try {
    try {
      for await (const line of readJsonLines(pacedInput(writer))) {
        writer.write(toEvent(line, options));
        appended++;
      }
    } finally {
      await writer.flush();
    }
  } catch (error) {
    const where = error instanceof LineError ? `stdin:${error.line}: ` : '';
    // The batch that got no answer may have been stored too.
    const atLeast = isSessionlogError(error, 'UNAVAILABLE') ? 'at least ' : '';
    const stored = atLeast + count(appended - writer.pending.length, 'event');
    const message = printable(`${where}${messageOf(error).replace(/\.$/, '')}. Appended before that: ${stored}.`);
    throw Object.assign(new Error(message, { cause: error }), { code: codeOf(error) });
  }

  const last = await writer.flush();
  if (!last) throw new Error('Standard input holds no events. Give one JSON value on each line.');
  const { session_id, generation, last_seq, cursor } = last;
  const summary = `Appended ${count(appended, 'event')} to ${ref}, up to seq ${last_seq}`;
  printResult(options, { ref, appended, session_id, generation, last_seq, cursor }, summary);
}

/** Standard input may be a program that runs for hours, so neither its lines nor a refusal wait for it to write more. */
async function* pacedInput(writer: BatchWriter): AsyncGenerator<Buffer> {
  let unsentBytes = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    yield chunk;
    // The writer keeps its failure, and throws it at the next flush.
    const sent = writer.flush().catch(() => process.stdin.destroy());
    unsentBytes += chunk.length;
    if (unsentBytes < MAX_UNSENT_BYTES) continue;
    await sent;
    unsentBytes = 0;
  }
}

/** A line whose `blobs` are anything but ids is somebody's own data. */
function isEventField([name, value]: [string, unknown]): boolean {
  return (
    EVENT_FIELDS.includes(name) ||
    (name === 'blobs' && Array.isArray(value) && value.length > 0 && value.every(isBlobId))
  );
}

/** A line is an event if it has `type`, `data` and nothing that an event cannot have. Any other line is data. */
function toEvent({ number, text, value }: JsonLine, { type, role }: AppendOptions): NewEvent {
  if (type !== undefined || role !== undefined) return { type: type ?? 'message', role, raw: text };
  const isEvent = isRecord(value) && 'type' in value && Object.entries(value).every(isEventField);
  const raw = isEvent ? memberText(text, 'data') : undefined;
  if (!isEvent || raw === undefined) return { ...describeLine('jsonl', value), raw: text };

  // The server would name a place in a batch, which says nothing to someone who wrote lines.
  const bad = ['type', 'role', 'id'].find((name) => !isTag(value[name]) && (name === 'type' || value[name] != null));
  if (bad) throw new LineError(number, `"${bad}" must be a string of 1 to 255 characters`);
  if (typeof (value.system ?? false) !== 'boolean') throw new LineError(number, '"system" must be true or false');
  return { ...value, raw } as NewEvent;
}
