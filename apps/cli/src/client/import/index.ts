import { isSessionlogError } from '#client';
import { connect } from '../connect';
import { Importer } from './importer';
import { importOrder } from './order';
import { fail, printReports, type ImportOptions } from './report';
import { Survey } from './survey';

export async function importCommand(paths: string[], options: ImportOptions): Promise<void> {
  const importer = new Importer(await connect(options), options);
  const survey = new Survey(options);
  await survey.read(paths);
  const { reports, skipped, transcripts } = survey;
  if (options.ref !== undefined && reports.length > 1)
    throw new Error(`--ref takes one file, and there are ${reports.length}`);

  for (const { transcript, parent } of importOrder([...transcripts.keys()])) {
    const report = transcripts.get(transcript);
    if (!report) continue;
    try {
      await importer.store(transcript, (parent && transcripts.get(parent)?.ref) ?? transcript.parent, report);
    } catch (error) {
      // Every other file would fail in the same way.
      if (isSessionlogError(error, 'UNAVAILABLE', 'UNAUTHENTICATED', 'PERMISSION_DENIED', 'BAD_RESPONSE')) throw error;
      fail(report, error);
    }
  }
  printReports(reports, skipped, options);
  if (reports.length === 0) throw new Error('No transcript was found');
}
