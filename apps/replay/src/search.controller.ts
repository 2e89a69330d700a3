import { setImmediate } from 'node:timers/promises';
import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { timeOf } from '#contracts';
import { denied, limits, Refused, sessionHashOf } from '#domain';
import { Policies } from '#governance';
import type { Writers } from '#log';
import {
  type Found,
  type FoundText,
  parseQuery,
  type Phrase,
  ProjectionLag,
  ProjectorProgress,
  SearchIndex,
  SearchProjector,
  type SearchQuery,
  snippetOf,
} from '#projections';
import { type Call, Operation } from '#runtime';
import { LaterRemovals } from './later-removals';
import { ListCursor } from './list-cursor';

const cursors = new ListCursor('search', ['number', 'string', 'number']);

/** Finding a snippet in a longer text takes milliseconds, so other requests go first. */
const SHORT_TEXT_CHARS = 4000;

@Controller()
export class SearchController {
  constructor(
    private readonly index: SearchIndex,
    private readonly projector: SearchProjector,
    private readonly progress: ProjectorProgress,
    private readonly lag: ProjectionLag,
    private readonly laterRemovals: LaterRemovals,
    private readonly policies: Policies,
  ) {}

  @Operation('search')
  ofOwner(@Payload() call: Call<'search'>) {
    const { owner } = call.grant;
    return this.search(call, owner, (query) => this.index.ofOwner(owner, query));
  }

  @Operation('admin.search')
  ofTenant(@Payload() call: Call<'admin.search'>) {
    const { tenant, owner } = call.grant;
    const ownerHash = call.request.principal === undefined ? undefined : owner.ownerHash;
    return this.search(call, { ...tenant, ownerHash }, (query) => this.index.ofTenant(tenant, ownerHash, query));
  }

  private async search(
    { grant, request }: Call<'search'>,
    writers: Writers,
    find: (query: SearchQuery) => Promise<Found>,
  ) {
    const { ref, prefix, label, limit = limits.defaultPageItems } = request;
    const after = cursors.decode(request.after);
    const policy = await this.policies.of(writers);
    if (!policy.search) throw new Refused(denied("The tenant's policy has search turned off."));
    const phrases = parseQuery(request.q);
    if (phrases.length === 0) return { hits: [], next_cursor: null, has_more: false, stale: false };

    const caughtUp = await this.progress.caughtUp(this.projector, writers);
    const { texts, incomplete, checkpoints } = await find({
      ...{ phrases, window: policy.retention, nowMs: Date.now(), limit: limit + 1, after, ref, prefix },
      sessionHash: ref !== undefined && writers.ownerHash ? grant.session.sessionHash : undefined,
      labels: label === undefined ? undefined : [label].flat(),
    });
    const lagging = !caughtUp || (await this.lag.mayHaveMissed(checkpoints));

    const fitting = texts.filter(({ text }) => text !== null).length;
    const { items, ...paging } = cursors.page(texts, Math.min(limit, fitting), ({ place }) => place);
    const overtaken = await this.laterRemovals.among(lagging ? items.flatMap(({ session }) => session ?? []) : []);
    const hits = [];
    for (const found of items) {
      if ((found.text?.length ?? 0) > SHORT_TEXT_CHARS) await setImmediate();
      const hit = found.session && !overtaken.has(sessionHashOf(found.session.attributes)) && hitOf(found, phrases);
      if (hit) hits.push(hit);
    }
    return { hits, ...paging, stale: lagging || incomplete };
  }
}

/** Null for a title that has been changed since, and for a text in which the index only seemed to have the phrases. */
function hitOf({ session, seq, role, text, place: [atMs] }: FoundText, phrases: readonly Phrase[]) {
  if (!session || text === null) return null;
  const { principal, ref, title } = session.attributes;
  const snippet = seq !== null || text === title ? snippetOf(text, phrases) : null;
  return snippet && { principal, ref, title, seq, role, at: timeOf(atMs), ...snippet };
}
