import type { SearchHit, SearchPage, SearchQuery } from '#client';
import { printProgress, printResult } from '../output';
import { type ClientCommandOptions, connect } from './connect';
import { printable, warn } from './terminal';

type SearchOptions = ClientCommandOptions &
  Pick<SearchQuery, 'ref' | 'prefix' | 'label'> & { limit: number; all?: true };

const PAGE_LIMIT = 500;
const [BOLD, PLAIN] = ['\x1b[1m', '\x1b[0m'];

export async function searchCommand(words: string[], options: SearchOptions): Promise<void> {
  const client = await connect(options);
  const { ref, prefix, label, principal, limit, all } = options;
  const hits: SearchHit[] = [];
  let stale = false;
  let page: SearchPage | undefined;
  do {
    const query = { ref, prefix, label, principal, limit: Math.min(PAGE_LIMIT, limit - hits.length) };
    page = await (all ? client.admin : client).search(words.join(' '), { ...query, after: page?.next_cursor });
    hits.push(...page.hits);
    stale ||= page.stale;
  } while (page.has_more && hits.length < limit);

  if (stale) warn('the index lacks some of what was written, so there may be further hits');
  if (hits.length === 0 && !options.json) printProgress('No hits');
  else printResult(options, { hits, has_more: page.has_more, stale }, hits.map((hit) => linesOf(hit, all)).join('\n'));
}

function linesOf(hit: SearchHit, withPrincipal = false): string {
  const place = hit.seq === null ? 'title' : `#${hit.seq} ${hit.role ?? ''}`.trim();
  const names = [hit.at, withPrincipal && hit.principal, hit.ref, place].filter(Boolean).join('  ');
  return `${printable(names)}\n    ${marked(hit)}`;
}

function marked({ snippet, matches }: SearchHit): string {
  const part = (from: number, to?: number) => printable(snippet.slice(from, to).replace(/\s+/g, ' '));
  let [text, at] = ['', 0];
  for (const [start = 0, end = 0] of process.stdout.isTTY ? matches : []) {
    text += part(at, start) + BOLD + part(start, end) + PLAIN;
    at = end;
  }
  return text + part(at);
}
