import { stat } from 'node:fs/promises';
import { isRef } from '#domain';
import {
  findTranscripts,
  isJsonName,
  isOpencodeSession,
  openSources,
  surveyTranscript,
  type Skipped,
  type Transcript,
} from '#transcripts';
import { REF_RULE } from '../../arguments';
import { count, messageOf } from '../../output';
import { warn } from '../terminal';
import { fail, newReport, type FileReport, type ImportOptions } from './report';

/** Reads what the paths lead to, and stores nothing. */
export class Survey {
  /** For each file, in the order of the paths. */
  readonly reports: FileReport[] = [];
  readonly skipped: Skipped[] = [];
  /** Those with something to store. */
  readonly transcripts = new Map<Transcript, FileReport>();

  constructor(private readonly options: ImportOptions) {}

  async read(paths: string[]): Promise<void> {
    const found = await Promise.all(paths.map((path) => this.expand(path)));
    // Agents keep their settings and indexes as `.json` files too.
    const isOptional = (path: string) => isJsonName(path) && !isOpencodeSession(path) && !paths.includes(path);
    for (const path of new Set(found.flat())) await this.readFile(path, isOptional(path));
  }

  /** A path that cannot be looked at is passed on as a file, to fail in its turn. */
  private async expand(path: string): Promise<string[]> {
    if (!(await stat(path).catch(() => undefined))?.isDirectory()) return [path];
    const { files, skipped } = await findTranscripts(path);
    if (files.length === 0) throw new Error(`${path} holds no .jsonl or .ndjson file, and no .json file`);
    for (const one of skipped) this.skipped.push(one);
    return files;
  }

  private async readFile(file: string, isOptional: boolean): Promise<void> {
    const refuse = (path: string, error: unknown) => {
      if (isOptional) this.skipped.push({ path, reason: messageOf(error) });
      else fail(this.report(path), error);
    };
    const sources = await openSources(file, this.options).catch((error) => refuse(file, error));
    for (const source of sources ?? []) {
      try {
        const transcript = await surveyTranscript(source);
        if (isOptional && !isConversation(transcript)) refuse(source.path, 'it has no list of messages');
        else this.accept(transcript);
      } catch (error) {
        refuse(source.path, error);
      }
    }
  }

  private accept(transcript: Transcript): void {
    const { path, format, lines, messages, unreadable, firstReplacement, unfinishedLine } = transcript;
    const ref = this.options.ref ?? transcript.ref;
    const report = this.report(path);
    Object.assign(report, { ref, format, messages, unreadable_lines: unreadable, unfinished_line: unfinishedLine });
    report.not_stored = transcript.source.beside ?? [];
    if (!isRef(ref)) return fail(report, `its ref must be ${REF_RULE}. Give another with --ref`);

    const last = transcript.source.head ? 'message' : 'line';
    if (unfinishedLine)
      warn(`${path}:${unfinishedLine}: the last ${last} is incomplete, and waits for the next import`);
    if (unreadable.length > 0)
      warn(`${path}:${unreadable[0]}: ${count(unreadable.length, 'line')} kept as "unreadable"`);
    if (this.options.keepBroken && firstReplacement)
      warn(`${path}:${firstReplacement}: U+FFFD may stand for bytes that were not text`);
    if (lines > 0) this.transcripts.set(transcript, report);
    else if (!unfinishedLine) warn(`${path} is empty`);
  }

  private report(path: string): FileReport {
    const report = newReport(path);
    this.reports.push(report);
    return report;
  }
}

/** A lone object with a `role` is as likely to be a setting as a message. */
function isConversation({ messages, lines, source }: Transcript): boolean {
  return messages > 0 && (lines > 1 || (source.head !== undefined && !('role' in source.head)));
}
