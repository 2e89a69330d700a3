import { isSessionlogError, type PageInfo } from '#client';
import { toOneLine } from '#transcripts';
import { connect, type ClientCommandOptions } from './connect';
import { retainedPages } from './retained-pages';
import { printLines, warnUnlessRetained } from './terminal';

export async function exportCommand(ref: string, options: ClientCommandOptions): Promise<void> {
  const client = await connect(options);
  let last: PageInfo | undefined;
  try {
    for await (const page of retainedPages(client, ref, { generation: 'all' })) {
      await printLines(page.events.map(({ raw }) => toOneLine(raw)));
      last = page;
    }
  } catch (error) {
    if (!isSessionlogError(error, 'UNAVAILABLE') || !error.problem.availability) throw error;
    return warnUnlessRetained(ref, { availability: 'unknown', reason: error.problem.reason ?? null, missing: null });
  }
  if (last) warnUnlessRetained(ref, last);
}
