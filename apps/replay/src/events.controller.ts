import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import { filterOf } from '#contracts';
import { invalid, limits, Refused } from '#domain';
import type { History } from '#projections';
import { type Call, GatewayOperation, Operation, type StreamCall } from '#runtime';
import {
  type FollowAnswer,
  followFraming,
  internal,
  jsonWithList,
  pack,
  RawJson,
  type RenderedEvent,
  type Rolled,
  rolledTo,
  Verbatim,
} from '#wire';
import { type Page, Pages } from './pages';

/** A slow reader holds one such page in the gateway. */
const STREAM_PAGE_BYTES = 256 * 1024;
const REDACTIONS_PER_PAGE = 20;

@Controller()
export class EventsController {
  constructor(private readonly pages: Pages) {}

  @Operation('events.read')
  events(@Payload() call: Call<'events.read'>) {
    const liveOnly = (['draft', 'changes'] as const).find((field) => call.request[field]);
    if (liveOnly) throw new Refused(invalid(`${liveOnly} goes only with a live stream.`));
    return this.pages.read(call, { purpose: 'resume' }, (page) => render(page, 'events'));
  }

  @Operation('messages.read')
  messages(@Payload() call: Call<'messages.read'>) {
    return this.pages.read(call, { purpose: 'look_back', onlyType: 'message' }, (page) => render(page, 'messages'));
  }

  @GatewayOperation(internal.follow, 'events.read', followFraming)
  follow(@Payload() { grant, request, arrival }: StreamCall) {
    const { fromGeneration, announced, redactedThrough } = arrival.stream;
    if (request.order === 'desc') throw new Refused(invalid('order must be "asc" on a live stream.'));

    // A stream goes on across resets, unless it names one generation by its number.
    const pinned = fromGeneration !== undefined && typeof request.generation !== 'number';
    const reading = {
      purpose: 'resume',
      mostBytes: STREAM_PAGE_BYTES,
      ...(pinned && { generations: { from: fromGeneration } }),
    } as const;
    return this.pages.read(
      { grant, request: { ...request, limit: limits.pageItems } },
      reading,
      async (page, history, chain) => {
        const { more, ...redactions } = await redactionsSince(redactedThrough, page, history);
        const answer: FollowAnswer = {
          page: { ...page.head, ...page.tail, has_more: page.tail.has_more || more },
          ...redactions,
          ...(history ? await describe(page.events, history, announced) : { events: [], announced }),
          chain,
          fromGeneration: page.span.firstGeneration,
          filter: filterOf(request),
          onlyGeneration: typeof request.generation === 'number' ? request.generation : null,
          drafts: request.draft ?? false,
          changes: request.changes ?? false,
        };
        return new Verbatim(pack(answer, page.events));
      },
    );
  }
}

function render({ head, events, tail }: Page, member: 'events' | 'messages'): RawJson {
  return jsonWithList(head, member, events, tail);
}

/** A stream's first page shows every redaction so far, and needs to tell of none. */
async function redactionsSince(commit: number | undefined, { span }: Page, history: History | null) {
  const found = history && commit !== undefined ? await history.redactions(commit, REDACTIONS_PER_PAGE) : [];
  const more = found.length === REDACTIONS_PER_PAGE;
  const redacted = found.map(({ seqs }) => seqs.filter((seq) => seq >= span.fromSeq && seq <= span.toSeq));
  const latest = more ? found.at(-1) : history?.session.attributes.redaction;
  return { redacted: redacted.filter(({ length }) => length > 0), redactedThrough: latest?.commit ?? 0, more };
}

/** For a reader that has caught up before, each new generation is announced ahead of its first event. */
async function describe(rendered: RenderedEvent[], history: History, announced: number | undefined) {
  const events = [];
  for (const { length, cursor, generation } of rendered) {
    let rolled: Rolled | undefined;
    if (announced !== undefined && generation > announced) {
      announced = generation;
      const [ended] = await history.generations(generation - 2, 1);
      const reason = ended?.generation === generation - 1 ? ended.reason : null;
      rolled = rolledTo(history.session.attributes.incarnation, generation, reason);
    }
    events.push({ bytes: length, cursor, rolled });
  }
  return { events, announced };
}
