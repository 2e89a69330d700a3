import { SingleBar } from 'cli-progress';
import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { isSessionlogError, type SessionlogClient } from '#client';
import { isRef } from '#domain';
import { findTranscripts, LineError, surveyTranscript, type Format, type Transcript } from '#transcripts';
import { REF_RULE } from '../arguments';
import { codeOf, count, messageOf, printProgress, printResult } from '../output';
import { connect, type ClientCommandOptions } from './connect';
import { appendNewLines, compareWithFile, compareWithSession } from './import-file';
import { printable, warn } from './terminal';

interface ImportOptions extends ClientCommandOptions {
  ref?: string;
  dryRun?: boolean;
}

interface FileReport {
  path: string;
  ref: string | null;
  format: Format | null;
  added: number;
  /** Lines that the session had already. */
  skipped: number;
  unfinished_line: number | null;
  error: string | null;
}

/** How often to compare again when another writer, such as a second import, has got in first. */
const MAX_CONFLICTS = 5;

export async function importCommand(paths: string[], options: ImportOptions): Promise<void> {
  const found = await Promise.all(paths.map(expand));
  const files = [...new Set(found.flat())];
  if (options.ref !== undefined && files.length > 1)
    throw new Error(`--ref takes one file, and there are ${files.length}`);
  const importer = new Importer(await connect(options), options);

  const reports: FileReport[] = [];
  for (const path of files) {
    const report = await importer.importFile(path);
    reports.push(report);
    if (report.error) printProgress(`sessionlog: ${printable(report.error)}`);
  }
  printReports(reports, options);
}

/** Results wait for the end, so that a reader who closes the pipe early cannot cut the import short. */
function printReports(reports: FileReport[], options: ImportOptions): void {
  const added = reports.reduce((sum, report) => sum + report.added, 0);
  const skipped = reports.reduce((sum, report) => sum + report.skipped, 0);
  const failed = reports.filter((report) => report.error).length;
  if (failed > 0) process.exitCode = 1;

  const verb = options.dryRun ? 'to add' : 'added';
  const lines = reports
    .filter((report) => !report.error)
    .map((file) => `${file.path} -> ${file.ref} (${file.format}): ${file.added} ${verb}, ${file.skipped} skipped`);
  const failures = failed > 0 ? `, ${count(failed, 'file')} failed` : '';
  lines.push(`${count(reports.length, 'file')}: ${count(added, 'event')} ${verb}, ${skipped} skipped${failures}`);
  const result = { files: reports, added, skipped, failed, dry_run: options.dryRun ?? false };
  printResult(options, result, lines.map(printable).join('\n'));
}

/** A path that cannot be looked at is passed on as a file, to fail in its turn. */
async function expand(path: string): Promise<string[]> {
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return [path];
  const files = await findTranscripts(path);
  if (files.length === 0) throw new Error(`${path} holds no .jsonl or .ndjson file`);
  return files;
}

class Importer {
  /** For each ref, the file of this run that reaches furthest. */
  private readonly longest = new Map<string, Transcript>();
  // It draws only on a terminal. By default it turns line wrapping off, and Ctrl-C would leave it so.
  private readonly bar = new SingleBar({
    format: '{bar} {value}/{total} lines  {name}',
    clearOnComplete: true,
    linewrap: true,
  });

  constructor(
    private readonly client: SessionlogClient,
    private readonly options: ImportOptions,
  ) {}

  async importFile(path: string): Promise<FileReport> {
    const report: FileReport = {
      path,
      ref: null,
      format: null,
      added: 0,
      skipped: 0,
      unfinished_line: null,
      error: null,
    };
    try {
      const surveyed = await surveyTranscript(path);
      const transcript = { ...surveyed, ref: this.options.ref ?? surveyed.ref };
      const { ref, format, lines, unfinishedLine } = transcript;
      Object.assign(report, { ref, format, unfinished_line: unfinishedLine });
      if (!isRef(ref)) throw new Error(`its ref must be ${REF_RULE}. Give another with --ref`);
      if (unfinishedLine) warn(`${path}:${unfinishedLine}: the last line is incomplete, and waits for the next import`);
      if (lines > 0) await this.store(transcript, report);
      else if (!unfinishedLine) warn(`${path} is empty`);
    } catch (error) {
      // Every other file would fail in the same way.
      if (isSessionlogError(error, 'UNAVAILABLE', 'UNAUTHENTICATED', 'PERMISSION_DENIED', 'BAD_RESPONSE')) throw error;
      report.error = this.explain(error, report);
    }
    return report;
  }

  private async store(transcript: Transcript, report: FileReport): Promise<void> {
    const { path, ref, lines } = transcript;
    this.bar.start(lines, 0, { name: printable(basename(path)) });
    const { lastSeq, matched } = await this.catchUp(transcript, report).finally(() => this.bar.stop());
    report.skipped = lines - report.added;
    if (lines > lastSeq) this.longest.set(ref, transcript);

    const unchecked = Math.min(lines, lastSeq) - matched;
    if (unchecked > 0)
      warn(
        `${path}: ${count(unchecked, 'line')} skipped unchecked, as "${ref}" has redacted them or no longer retains them`,
      );
    if (lastSeq > lines) warn(`${path}: session "${ref}" goes on past the end of this file`);
  }

  private async catchUp(transcript: Transcript, report: FileReport) {
    const { client, bar } = this;
    const earlier = this.options.dryRun ? this.longest.get(transcript.ref) : undefined;
    for (let conflicts = 0; ; conflicts++) {
      const comparison = await (earlier
        ? compareWithFile(transcript, earlier)
        : compareWithSession(client, transcript, (seq) => bar.update(seq)));
      if (comparison.lastSeq >= transcript.lines) return comparison;
      if (this.options.dryRun) {
        report.added = transcript.lines - comparison.lastSeq;
        return comparison;
      }
      try {
        await appendNewLines(client, transcript, comparison.lastSeq, (added, seq) => {
          report.added += added;
          bar.update(seq);
        });
        return comparison;
      } catch (error) {
        if (!isSessionlogError(error, 'SEQ_CONFLICT') || conflicts === MAX_CONFLICTS) throw error;
      }
    }
  }

  private explain(error: unknown, { path, ref }: FileReport): string {
    if (codeOf(error) === 'ENOENT') return `${path}: there is no such file or folder`;
    if (!(error instanceof LineError)) return `${path}: ${messageOf(error)}`;
    const rival = ref === null ? undefined : this.longest.get(ref);
    return `${path}:${error.line}: ${error.message}${rival ? ` (${rival.path} has the same ref)` : ''}`;
  }
}
