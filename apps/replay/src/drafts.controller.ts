import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { denied, limits, noSuchSession, outlivesLease, Refused, SECOND_MS } from '#domain';
import { draftOf, DraftStore } from '#log';
import { Histories, type History } from '#projections';
import { type Call, Operation, ServiceSettings } from '#runtime';
import { jsonWithList } from '#wire';
import { confine } from './generation-span';

const PAGE_BYTES = limits.pageBytes - 4096;

@Controller()
export class DraftsController {
  constructor(
    private readonly histories: Histories,
    private readonly store: DraftStore,
    private readonly settings: ServiceSettings,
  ) {}

  @Operation('draft.read')
  async read(@Payload() { grant, request: { epoch, from_index = 0 } }: Call<'draft.read'>) {
    const { readGrant } = grant.caller;
    if (readGrant?.share) throw new Refused(denied("A share's token reads no draft."));
    const { draft, holder, state } = await this.histories.read(grant.session, (history) => {
      const confined = confine(readGrant, history?.session, undefined) !== null;
      if (!history) throw new Refused(noSuchSession);
      return this.find(history, epoch ?? history.session.attributes.leaseEpoch, confined);
    });

    const page = state === 'gone' ? null : await this.store.read(draft, from_index, PAGE_BYTES);
    // A draft that is lost looks like one that has no chunks yet.
    const isThere = page !== null || (state === 'open' && from_index === 0);
    const { firstIndex = 0, chunks = [], hasMore = false } = page ?? {};
    const head = { epoch: draft.epoch, holder, state: isThere ? state : 'gone', first_index: firstIndex };
    const tail = { next_index: firstIndex + chunks.length, has_more: hasMore };
    return jsonWithList(head, 'chunks', chunks, tail);
  }

  /** `confined` hides the leases of earlier generations. */
  private async find(history: History, epoch: number, confined: boolean) {
    const { key, session, nowMs } = history;
    const { lease, leaseEpoch, erased, redaction, generationStart } = session.attributes;
    if (epoch === 0 || epoch > leaseEpoch)
      throw new Refused({ code: 'NOT_FOUND', detail: 'The session has had no such lease, and so no draft.' });
    const draft = draftOf(key, session, epoch);
    if (lease?.epoch === epoch) return { draft, holder: lease.holder, state: 'open' } as const;

    const [ended] = await history.leases(epoch + 1, 1);
    const isKnown = ended?.epoch === epoch && !(confined && ended.acquiredAtMs < generationStart.atMs);
    if (!isKnown) return { draft, holder: null, state: 'gone' } as const;
    // It may have the text of a redacted event, and is about to be dropped.
    const redacted = redaction !== null && ended.endedAtMs <= redaction.atMs;
    const lasts = !erased && !redacted && outlivesLease(ended, this.settings.draftTtlSeconds * SECOND_MS, nowMs);
    return { draft, holder: ended.holder, state: lasts ? 'ended' : 'gone' } as const;
  }
}
