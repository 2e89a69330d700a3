import type { SessionFilter, SessionView } from '#client';
import { printProgress, printResult } from '../output';
import { connect, type ClientCommandOptions } from './connect';
import { printable, warn } from './terminal';

type LsOptions = ClientCommandOptions & Pick<SessionFilter, 'prefix' | 'label' | 'availability' | 'limit'>;

const PAGE_LIMIT = 500;

export async function lsCommand(options: LsOptions): Promise<void> {
  const client = await connect(options);
  const { prefix, label, availability, limit = Infinity } = options;
  const sessions: SessionView[] = [];
  let stale = false;
  let page;
  do {
    const room = Math.min(PAGE_LIMIT, limit - sessions.length);
    page = await client.listSessions({ prefix, label, availability, limit: room, after: page?.next_cursor });
    sessions.push(...page.sessions);
    stale ||= page.stale;
  } while (page.has_more && sessions.length < limit);

  if (stale) warn('the list may lack the latest writes');
  if (sessions.length === 0 && !options.json) printProgress('No sessions');
  else printResult(options, { sessions, has_more: page.has_more, stale }, table(sessions));
}

/** The ref comes last, so that a long one pushes nothing out of line. */
function table(sessions: SessionView[]): string {
  const row = (events: number | string, generation: number | string, availability: string, at: string, ref: string) =>
    [`${events}`.padStart(8), `${generation}`.padStart(4), availability.padEnd(12), at.padEnd(24), ref].join('  ');
  return [
    row('EVENTS', 'GEN', 'AVAILABILITY', 'LAST EVENT', 'REF'),
    ...sessions.map((view) =>
      row(view.last_seq, view.generation, view.availability, view.last_event_at ?? '-', printable(view.ref)),
    ),
  ].join('\n');
}
