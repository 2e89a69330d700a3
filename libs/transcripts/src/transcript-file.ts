import { stat } from 'node:fs/promises';
import { Describer, type EventFields } from './describer';
import { DIALECTS } from './formats';
import { isBeingWritten } from './formats/opencode';
import { Identifier, type Identity } from './identify';
import { UnfinishedLine, type JsonLine } from './json-lines';
import { isOpencodeDatabase, openOpencodeDatabase } from './opencode-database';
import { isOpencodeSession, openOpencodeSession } from './opencode-storage';
import { openFile, type ReadOptions, type Source } from './source';
import { Titles } from './titles';

interface Outline extends Identity {
  source: Source;
  /** How many complete, non-blank lines or items it has. */
  lines: number;
  /** The number of a half-written last line. */
  unfinishedLine: number | null;
}

export interface Transcript extends Outline {
  path: string;
  messages: number;
  /** The numbers of the lines that are not JSON. */
  unreadable: number[];
  /** The number of the first line with U+FFFD, which stands for bytes that were not text. */
  firstReplacement: number | null;
  /** The best comes last. */
  titles: string[];
  lastTimeMs: number | null;
  /** Its agent changes items after it has written them. */
  editsInPlace: boolean;
  /** As release 0.1.0 read it, where that is different. */
  former?: Transcript;
}

export interface TranscriptLine extends JsonLine {
  seq: number;
  fields: EventFields;
}

/** The conversations in a file: one, unless it is a database. */
export async function openSources(path: string, options: ReadOptions = {}): Promise<Source[]> {
  if (!(await stat(path)).isFile()) throw new Error('it is not a regular file: for a pipe, use "sessionlog append"');
  if (isOpencodeDatabase(path)) return openOpencodeDatabase(path);
  return [await (isOpencodeSession(path) ? openOpencodeSession(path) : openFile(path, options))];
}

/** Reads all of it, so that a file with a broken line is refused before any of it is stored. */
export async function surveyTranscript(source: Source): Promise<Transcript> {
  const { path, head, former } = source;
  const identifier = new Identifier(path, head);
  const outline = await outlineOf(source, identifier);
  const editsInPlace = head !== undefined && ['gemini-cli', 'opencode'].includes(outline.format);
  const transcript = { ...outline, ...(await summarize(outline)), path, editsInPlace };

  if (typeof former === 'object') {
    const asLines = await surveyTranscript(former);
    return { ...transcript, former: asLines.former ?? asLines };
  }
  const { formerRef } = identifier;
  return former && formerRef !== outline.ref
    ? { ...transcript, former: { ...transcript, ref: formerRef } }
    : transcript;
}

/** The lines that the survey counted. What the file has gained since waits for next time. */
export async function* readTranscript(transcript: Outline): AsyncGenerator<TranscriptLine, void> {
  const describer = new Describer(transcript.format);
  let seq = 0;
  for await (const line of countedLines(transcript))
    yield { ...line, seq: ++seq, fields: describer.describe(line).fields };
}

async function* countedLines({ source, lines }: Outline): AsyncGenerator<JsonLine> {
  if (lines === 0) return;
  let count = 0;
  for await (const line of source.lines()) {
    yield line;
    if (++count === lines) return;
  }
  throw new Error('the file became shorter while it was being read');
}

async function outlineOf(source: Source, identifier: Identifier): Promise<Outline> {
  let lines = 0;
  let open: { seq: number; number: number } | undefined;
  let unfinishedLine = null;
  try {
    for await (const { number, value, unreadable } of source.lines()) {
      lines++;
      if (!unreadable) identifier.see(value, lines);
      if (source.head && isBeingWritten(value, Date.now())) open ??= { seq: lines, number };
    }
  } catch (error) {
    if (!(error instanceof UnfinishedLine)) throw error;
    unfinishedLine = error.line;
  }
  const { identity } = identifier;
  // A prompt can be queued behind an answer that is still being written.
  if (open && identity.format === 'opencode') [lines, unfinishedLine] = [open.seq - 1, open.number];
  return { ...identity, source, lines, unfinishedLine };
}

/** A pass of its own, since any line may be the one that gives the format away. */
async function summarize(outline: Outline) {
  const [describer, titles] = [new Describer(outline.format), new Titles()];
  const { head } = outline.source;
  if (head) titles.see({ isMessage: false, title: DIALECTS[outline.format].read(head).title ?? head.title });

  const unreadable: number[] = [];
  let messages = 0;
  let lastTime: string | undefined;
  let firstReplacement: number | null = null;
  for await (const line of countedLines(outline)) {
    const { fields, reading } = describer.describe(line);
    titles.see(reading);
    if (reading.isMessage) messages++;
    if (line.unreadable) unreadable.push(line.number);
    else if (line.text.includes('\ufffd')) firstReplacement ??= line.number;
    lastTime = fields.time ?? lastTime;
  }
  const lastTimeMs = lastTime === undefined ? null : Date.parse(lastTime);
  return { messages, unreadable, firstReplacement, titles: titles.all, lastTimeMs };
}
