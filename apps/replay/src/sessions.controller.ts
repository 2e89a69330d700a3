import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import type { Grant } from '#auth';
import { generationView, leaseHistoryView, sessionView, shareView } from '#contracts';
import { limits, noSuchSession, Refused } from '#domain';
import { Policies, Revocations } from '#governance';
import { Histories, type History, SessionLists } from '#projections';
import { type Call, Operation } from '#runtime';
import { ListCursor } from './list-cursor';
import { SessionListing } from './session-listing';

const generationCursors = new ListCursor('generations', ['number']);
const leaseCursors = new ListCursor('leases', ['number']);

@Controller()
export class SessionsController {
  constructor(
    private readonly histories: Histories,
    private readonly policies: Policies,
    private readonly listing: SessionListing,
    private readonly lists: SessionLists,
    private readonly revocations: Revocations,
  ) {}

  @Operation('sessions.list')
  list(@Payload() call: Call<'sessions.list'>) {
    const { owner } = call.grant;
    return this.listing.list(call, owner, (query) => this.lists.ofOwner(owner, { ...query, includeErased: false }));
  }

  @Operation('session.get')
  async get(@Payload() { grant }: Call<'session.get'>) {
    const policy = await this.policies.of(grant.caller);
    return this.existing(grant, ({ session, nowMs }) =>
      sessionView(session, policy, nowMs, grant.caller.scopes.has('admin')),
    );
  }

  @Operation('session.generations')
  generations(@Payload() { grant, request: { after, limit = limits.defaultPageItems } }: Call<'session.generations'>) {
    const [afterGeneration = 0] = generationCursors.decode(after) ?? [];
    return this.existing(grant, async (history) => {
      const { attributes, counters } = history.session;
      const { firstSeq, atMs } = attributes.generationStart;
      const current = { generation: counters.generation, firstSeq, lastSeq: counters.lastSeq, startedAtMs: atMs };
      const ended = await history.generations(afterGeneration, limit + 1);
      const found = current.generation > afterGeneration ? [...ended, current] : ended;
      const { items, ...paging } = generationCursors.page(found, limit, ({ generation }) => [generation]);
      return { generations: items.map((generation) => generationView(attributes.incarnation, generation)), ...paging };
    });
  }

  @Operation('session.leases')
  leases(@Payload() { grant, request: { after, limit = limits.defaultPageItems } }: Call<'session.leases'>) {
    const [beforeEpoch = Number.MAX_SAFE_INTEGER] = leaseCursors.decode(after) ?? [];
    return this.existing(grant, async (history) => {
      const { lease } = history.session.attributes;
      const ended = await history.leases(beforeEpoch, limit + 1);
      const found = lease && lease.epoch < beforeEpoch ? [lease, ...ended] : ended;
      const { items, ...paging } = leaseCursors.page(found, limit, ({ epoch }) => [epoch]);
      return { leases: items.map(leaseHistoryView), ...paging };
    });
  }

  @Operation('share.list')
  shares(@Payload() { grant }: Call<'share.list'>) {
    return this.existing(grant, async ({ session, nowMs }) => {
      const lasting = await this.revocations.lastingAmong(grant.session, session.attributes.shareLinks, nowMs);
      return { shares: lasting.map(shareView) };
    });
  }

  private existing<T>(grant: Grant, use: (history: History) => Promise<T> | T): Promise<T> {
    return this.histories.read(grant.session, (history) => {
      if (!history) throw new Refused(noSuchSession);
      return use(history);
    });
  }
}
