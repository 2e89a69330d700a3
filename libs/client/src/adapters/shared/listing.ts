import { unavailable } from '../../errors';
import { limits } from '../../limits';
import type { SessionList, SessionView } from '../../types/sessions';
import type { AdapterOptions } from './options';

/** The server itself waits two seconds for its projection each time. */
const STALE_ATTEMPTS = 5;

/** Every session whose ref starts with `prefix`. It throws rather than give a list that may lack some. */
export async function listAll(options: AdapterOptions, prefix: string): Promise<SessionView[]> {
  const found = new Map<string, SessionView>();
  let list: SessionList | undefined;
  let pages = 0;
  do {
    list = await freshPage(options, prefix, list?.next_cursor);
    for (const view of list.sessions) found.set(view.ref, view);
    pages++;
  } while (list.has_more);
  // A session that was written meanwhile has moved to the front, past the reader.
  if (pages > 1) for (const view of (await freshPage(options, prefix)).sessions) found.set(view.ref, view);
  return [...found.values()];
}

async function freshPage(options: AdapterOptions, prefix: string, after?: string | null): Promise<SessionList> {
  const { client, principal } = options;
  for (let attempt = 1; attempt <= STALE_ATTEMPTS; attempt++) {
    const list = await client.listSessions({ principal, prefix: prefix || undefined, after, limit: limits.pageItems });
    if (!list.stale) return list;
  }
  throw unavailable('The list of sessions lags behind the log');
}
