import { BrokenLine, LineError, type Format, type Skipped } from '#transcripts';
import { codeOf, count, messageOf, printProgress, printResult } from '../../output';
import type { ClientCommandOptions } from '../connect';
import { printable } from '../terminal';

export interface ImportOptions extends ClientCommandOptions {
  ref?: string;
  dryRun?: boolean;
  keepBroken?: boolean;
}

export interface FileReport {
  path: string;
  ref: string | null;
  format: Format | null;
  added: number;
  /** Lines that the session had already. */
  skipped: number;
  /** In the whole file. */
  messages: number;
  /** The members beside a whole JSON file's list. */
  not_stored: string[];
  unreadable_lines: number[];
  unfinished_line: number | null;
  error: string | null;
}

export function newReport(path: string): FileReport {
  const notes = { not_stored: [], unreadable_lines: [], unfinished_line: null };
  return { path, ref: null, format: null, added: 0, skipped: 0, messages: 0, ...notes, error: null };
}

export function fail(report: FileReport, error: unknown): void {
  report.error = explain(error, report.path);
  printProgress(`sessionlog: ${printable(report.error)}`);
}

function explain(error: unknown, path: string): string {
  if (codeOf(error) === 'ENOENT') return `${path}: there is no such file or folder`;
  if (!(error instanceof LineError)) return `${path}: ${messageOf(error)}`;
  const sentences = [`${path}:${error.line}: ${error.message}`];
  if (error instanceof BrokenLine) {
    if (error.line === 1) sentences.push('A file that is one JSON document must be named .json');
    sentences.push('To store such lines as they are, give --keep-broken');
  }
  return sentences.join('. ');
}

/** Results wait for the end, so that a reader who closes the pipe early cannot cut the import short. */
export function printReports(reports: FileReport[], skippedFiles: Skipped[], options: ImportOptions): void {
  const added = reports.reduce((sum, report) => sum + report.added, 0);
  const skipped = reports.reduce((sum, report) => sum + report.skipped, 0);
  const failed = reports.filter((report) => report.error).length;
  if (failed > 0) process.exitCode = 1;

  const verb = options.dryRun ? 'to add' : 'added';
  const describe = ({ path, ref, format, added, skipped, messages, not_stored }: FileReport) =>
    `${path} -> ${ref} (${format}): ${added} ${verb}, ${skipped} skipped` +
    (messages === 0 ? ', no messages' : '') +
    (not_stored.length > 0 ? `; not stored: ${not_stored.join(', ')}` : '');
  const failures = failed > 0 ? `, ${count(failed, 'file')} failed` : '';
  const lines = [
    ...skippedFiles.map(({ path, reason }) => `${path} is skipped: ${reason}`),
    ...reports.filter((report) => !report.error).map(describe),
    `${count(reports.length, 'file')}: ${count(added, 'event')} ${verb}, ${skipped} skipped${failures}`,
  ];
  const totals = { added, skipped, failed, dry_run: options.dryRun ?? false };
  printResult(options, { files: reports, skipped_files: skippedFiles, ...totals }, lines.map(printable).join('\n'));
}
