import type { SessionFilter, SessionView } from '#client';
import { printProgress, printResult } from '../output';
import { connect, type ClientCommandOptions } from './connect';
import { printable, warn } from './terminal';

type LsOptions = ClientCommandOptions &
  Pick<SessionFilter, 'prefix' | 'label' | 'availability' | 'parent' | 'roots' | 'limit'> & { forkedFrom?: string };

const PAGE_LIMIT = 500;
/** A longer ref pushes only its own title out of line. */
const REF_COLUMNS = 40;

export async function lsCommand(options: LsOptions): Promise<void> {
  const client = await connect(options);
  const { prefix, label, availability, parent, roots, forkedFrom, limit = Infinity } = options;
  const filter = { prefix, label, availability, parent, roots, forked_from: forkedFrom };
  const sessions: SessionView[] = [];
  let stale = false;
  let page;
  do {
    const room = Math.min(PAGE_LIMIT, limit - sessions.length);
    page = await client.listSessions({ ...filter, limit: room, after: page?.next_cursor });
    sessions.push(...page.sessions);
    stale ||= page.stale;
  } while (page.has_more && sessions.length < limit);

  if (stale) warn('the list may lack the latest writes');
  if (sessions.length === 0 && !options.json) printProgress('No sessions');
  else printResult(options, { sessions, has_more: page.has_more, stale }, table(sessions));
}

function table(sessions: SessionView[]): string {
  const refColumns = sessions.reduce(
    (most, { ref }) => Math.max(most, Math.min(ref.length, REF_COLUMNS)),
    'REF'.length,
  );
  const names = (ref: string, title: string | null) => printable(title ? `${ref.padEnd(refColumns)}  ${title}` : ref);
  const row = (events: number | string, generation: number | string, availability: string, at: string, rest: string) =>
    [`${events}`.padStart(8), `${generation}`.padStart(4), availability.padEnd(12), at.padEnd(24), rest].join('  ');
  return [
    row('EVENTS', 'GEN', 'AVAILABILITY', 'LAST EVENT', names('REF', 'TITLE')),
    ...sessions.map((view) =>
      row(view.last_seq, view.generation, view.availability, view.last_event_at ?? '-', names(view.ref, view.title)),
    ),
  ].join('\n');
}
