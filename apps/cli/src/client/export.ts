import { isSessionlogError, type PageInfo } from '#client';
import { toOneLine } from '#transcripts';
import { count } from '../output';
import { connect, type ClientCommandOptions } from './connect';
import { retainedPages } from './retained-pages';
import { printLines, warn, warnUnlessRetained } from './terminal';

export async function exportCommand(ref: string, options: ClientCommandOptions): Promise<void> {
  const client = await connect(options);
  let last: PageInfo | undefined;
  let [redacted, withBlobs] = [0, 0];
  try {
    for await (const page of retainedPages(client, ref, { generation: 'all' })) {
      await printLines(page.events.map(({ raw }) => toOneLine(raw)));
      redacted += page.events.filter((event) => event.redacted).length;
      withBlobs += page.events.filter(({ blobs }) => blobs?.length).length;
      last = page;
    }
  } catch (error) {
    if (!isSessionlogError(error, 'UNAVAILABLE') || !error.problem.availability) throw error;
    return warnUnlessRetained(ref, { availability: 'unknown', reason: error.problem.reason ?? null, missing: null });
  }
  if (redacted > 0) warn(`null stands for the data of ${count(redacted, 'redacted event')}`);
  if (withBlobs > 0) warn(`the blobs of ${count(withBlobs, 'event')} are left out: "sessionlog blobs get" gives them`);
  if (last) warnUnlessRetained(ref, last);
}
