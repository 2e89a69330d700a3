import type { SearchHit, SearchPage as Hits } from '#client';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { SearchX, TextSearch } from 'lucide-react';
import { Link } from 'wouter';
import { LabelFields, lacksKey, MalformedLabel } from '../sessions/label-filter';
import { Unmatched } from '../sessions/unmatched';
import { sessionLink, useQueryList, useQueryString } from '../shell/address';
import { useApi } from '../shell/api';
import { TextField } from '../ui/controls';
import { Filters } from '../ui/filters';
import { count, plural } from '../ui/format';
import { Page } from '../ui/layout';
import { Marked } from '../ui/marked';
import { PAGE_SIZE, Pager } from '../ui/pager';
import { Empty, Loaded, Notice } from '../ui/states';
import { RelativeTime } from '../ui/time';

export function SearchPage() {
  const { q } = useQueryString();
  const labels = useQueryList('label');
  const malformed = labels.find(lacksKey);
  const content = () => {
    if (malformed) return <MalformedLabel label={malformed} />;
    if (q) return <Results q={q} labels={labels} />;
    return (
      <div className="card">
        <Empty icon={TextSearch} title="Search what was said">
          All words must occur. <code>&quot;red shoes&quot;</code> is a phrase, and <code>sho*</code> the start of a
          word. Reasoning and tool calls are not searched.
        </Empty>
      </div>
    );
  };

  return (
    <Page title="Search" lead="Titles and messages of every session of the tenant, newest first.">
      <Filters>
        <TextField label="Words" name="q" placeholder="Press / to search" />
        <TextField label="Principal" name="principal" />
        <TextField label="Ref" name="ref" />
        <LabelFields labels={labels} />
      </Filters>
      {content()}
    </Page>
  );
}

const isEmpty = ({ hits, has_more }: Hits) => hits.length === 0 && !has_more;

function Results({ q, labels }: { q: string; labels: string[] }) {
  const api = useApi();
  const { principal, ref, after } = useQueryString();
  const filter = { principal, ref, after, label: labels.length > 0 ? labels : undefined };
  const found = useQuery({
    queryKey: ['search', q, filter],
    queryFn: ({ signal }) => api.admin.search(q, { ...filter, limit: PAGE_SIZE, signal }),
    placeholderData: keepPreviousData,
  });

  return (
    <Loaded query={found}>
      {(page) => (
        <>
          {page.stale && <Notice tone="warn">The index is behind the log, so there may be further hits.</Notice>}
          {isEmpty(page) && !found.isPlaceholderData && <Unmatched />}
          <div className="card" aria-busy={found.isFetching}>
            {page.hits.length > 0 ? (
              <ol className="hits" aria-label="Hits">
                {page.hits.map((hit) => (
                  <Hit key={sessionLink(hit, hit.seq)} hit={hit} />
                ))}
              </ol>
            ) : (
              <Empty icon={SearchX} title={page.has_more ? 'No hit on this page' : 'Nothing was found'}>
                {page.has_more
                  ? 'Older pages may have some.'
                  : 'Whole words are compared. End one with * to find its start.'}
              </Empty>
            )}
            {(!isEmpty(page) || after) && (
              <Pager summary={`${plural(page.hits.length, 'hit')} on this page`} page={page} busy={found.isFetching} />
            )}
          </div>
        </>
      )}
    </Loaded>
  );
}

function Hit({ hit }: { hit: SearchHit }) {
  const { principal, ref, title, seq, role, snippet, matches } = hit;
  const words = seq !== null && matches[0] ? snippet.slice(...matches[0]) : undefined;
  const where = seq === null ? ['in the title'] : [role, `#${count(seq)}`];
  return (
    <li data-row={sessionLink(hit, seq)}>
      <Link href={sessionLink(hit, seq, words)}>
        <div>
          <bdi className="clip name">{title || ref}</bdi>
          <span className="clip muted small">{[title && ref, principal, ...where].filter(Boolean).join(' · ')}</span>
          <span className="stamp">
            <RelativeTime at={hit.at} />
          </span>
        </div>
        <p dir="auto">
          <Marked text={snippet} ranges={matches} />
        </p>
      </Link>
    </li>
  );
}
