import { Injectable } from '@nestjs/common';
import {
  BrokerSettings,
  Bus,
  DRAFT_STREAM,
  draftSubjects,
  isStreamMissing,
  provisionDrafts,
  type StoredMessage,
  Stream,
  type Subscription,
} from '#broker';
import { type Attributes, type DraftSize, Outage, type SessionAddress, type TenantAddress } from '#domain';
import { coalesced, Shares } from '#shares';
import { type DraftAddress, draftOfSubject, subjectOfDraft } from './draft-address';
import { decodePart, type DraftPart } from './draft-part';

/** What a draft's next part must build on. */
export interface DraftEnd extends DraftSize {
  readonly position: number;
}

export interface DraftPage {
  readonly firstIndex: number;
  readonly chunks: readonly Buffer[];
  readonly hasMore: boolean;
}

type StoredPart = DraftPart & DraftEnd;

const NO_DRAFT: DraftEnd = { position: 0, nextIndex: 0, bytes: 0 };
/** Each may bring 7 MiB, and NATS drops a connection for which more than 128 MiB are waiting. */
const MOST_FETCHES_AT_ONCE = 8;
const MOST_PARTS_PER_PAGE = 1000;

/** The drafts, in a stream that NATS keeps in memory only. It is gone after a restart, which makes every draft empty. */
@Injectable()
export class DraftStore {
  private readonly stream: Stream;
  private readonly fetches = new Shares({
    capacity: MOST_FETCHES_AT_ONCE,
    refusal: () => new Outage('Too many reads are waiting for drafts.'),
  });
  private readonly provision = coalesced(() => provisionDrafts(this.bus, this.settings));
  private provisioned = false;

  constructor(
    private readonly bus: Bus,
    private readonly settings: BrokerSettings,
  ) {
    this.stream = new Stream(bus, DRAFT_STREAM, false);
  }

  async end(draft: DraftAddress): Promise<DraftEnd> {
    const { position, nextIndex, bytes } = (await this.lastPart(draft)) ?? NO_DRAFT;
    return { position, nextIndex, bytes };
  }

  /** Returns the part's position, or null if the draft no longer ends at `after`. */
  async add(draft: DraftAddress, after: DraftEnd, part: Buffer): Promise<number | null> {
    if (!this.provisioned) await this.provision();
    this.provisioned = true;
    return this.stream.publish(subjectOfDraft(draft), part, after.position, draft.tenantHash);
  }

  /** At least one chunk, if there is any from `fromIndex` on. Null unless the draft is there, and whole. */
  async read(draft: DraftAddress, fromIndex: number, mostBytes: number): Promise<DraftPage | null> {
    const last = await this.lastPart(draft);
    if (!last) return null;
    const firstIndex = Math.min(fromIndex, last.nextIndex);
    const chunks: Buffer[] = [];
    let part = firstIndex >= last.firstIndex ? last : await this.partWith(draft, firstIndex, last.position);

    for (let [parts, bytes] = [1, 0]; part && part.firstIndex <= firstIndex + chunks.length; parts++) {
      for (const chunk of part.chunks.slice(firstIndex + chunks.length - part.firstIndex)) {
        bytes += chunk.length + 1;
        if (chunks.length > 0 && bytes > mostBytes) return { firstIndex, chunks, hasMore: true };
        chunks.push(chunk);
      }
      const hasMore = part.position < last.position;
      if (!hasMore || parts === MOST_PARTS_PER_PAGE) return { firstIndex, chunks, hasMore };
      part = await this.partAfter(draft, part.position);
    }
    return null;
  }

  /** Each part of the session's drafts as it is stored. Delivery is best effort: the listener must check the indexes. */
  watch(address: SessionAddress, onPart: (draft: DraftAddress, part: DraftPart) => void): Subscription {
    const subjects = draftSubjects('drafted', address.tenantHash, address.ownerHash, address.sessionHash);
    return this.bus.subscribe(subjects, (bytes, { subject }) => {
      const part = decodePart(bytes);
      if (part) onPart(draftOfSubject(subject), part);
    });
  }

  async drop(draft: DraftAddress): Promise<void> {
    await this.unlessMissing(this.stream.purge(subjectOfDraft(draft)));
  }

  async dropAllOf({ tenantHash, ownerHash, sessionHash }: SessionAddress): Promise<void> {
    await this.unlessMissing(this.stream.purge(draftSubjects('draft', tenantHash, ownerHash, sessionHash)));
  }

  /** All but that of the lease which is held in this state, and those of later ones. */
  async dropEnded(address: SessionAddress, { incarnation, lease, leaseEpoch }: Attributes): Promise<void> {
    const filter = draftSubjects('draft', address.tenantHash, address.ownerHash, address.sessionHash);
    for (const draft of ((await this.unlessMissing(this.stream.subjects(filter))) ?? []).map(draftOfSubject)) {
      if (draft.incarnation === incarnation && draft.epoch <= leaseEpoch - (lease ? 1 : 0)) await this.drop(draft);
    }
  }

  /** Each draft's subject, with its number of parts. */
  async list(tenant?: TenantAddress): Promise<Map<string, number>> {
    const found = new Map<string, number>();
    const collect = async () => {
      for await (const page of this.stream.subjectPages(draftSubjects('draft', ...(tenant ? [tenant.tenantHash] : []))))
        for (const [subject, parts] of page) found.set(subject, parts);
    };
    await this.unlessMissing(collect());
    return found;
  }

  async usedBytes(): Promise<number> {
    return (await this.unlessMissing(this.stream.info()))?.state.bytes ?? 0;
  }

  /** Indexes rise with positions, so it halves the positions that are left. */
  private async partWith(draft: DraftAddress, index: number, lastPosition: number): Promise<StoredPart | null> {
    let part = await this.partAfter(draft, 0);
    for (let highest = lastPosition; part && part.nextIndex <= index;) {
      if (highest <= part.position) return null;
      const middle = Math.floor((part.position + highest) / 2);
      const probe = await this.partAfter(draft, middle);
      if (probe && probe.firstIndex > index) highest = middle;
      else part = probe;
    }
    return part;
  }

  private lastPart(draft: DraftAddress): Promise<StoredPart | null> {
    return this.fetch(draft, () => this.stream.last(subjectOfDraft(draft)));
  }

  private partAfter(draft: DraftAddress, position: number): Promise<StoredPart | null> {
    return this.fetch(draft, () => this.stream.next(subjectOfDraft(draft), position));
  }

  private async fetch({ tenantHash }: DraftAddress, get: () => Promise<StoredMessage | null>) {
    const message = await this.unlessMissing(this.fetches.run(tenantHash, get));
    const part = message && decodePart(message.bytes);
    return message && part && { ...part, position: message.position };
  }

  private unlessMissing<T>(request: Promise<T>): Promise<T | null> {
    return request.catch((error: unknown) => {
      if (!isStreamMissing(error)) throw error;
      this.provisioned = false;
      return null;
    });
  }
}
