import { Controller } from '@nestjs/common';
import { Payload } from '@nestjs/microservices';
import {
  commaSeparated,
  foldedFrame,
  type FollowAnswer,
  type FollowPosition,
  type FollowRequest,
  internal,
  pack,
  RawJson,
  type RenderedEvent,
  rolledFrame,
  unpack,
  Verbatim,
} from '#contracts';
import { invalid, limits, Refused } from '#domain';
import type { History } from '#projections';
import { Admission, type Call, type GatewayMessage, GatewayOperation, Operation } from '#runtime';
import { type Page, Pages } from './pages';

/** A slow reader holds one such page in the gateway. */
const STREAM_PAGE_BYTES = 256 * 1024;

@Controller()
export class EventsController {
  constructor(
    private readonly pages: Pages,
    private readonly admission: Admission,
  ) {}

  @Operation('events.read')
  events(@Payload() call: Call<'events.read'>) {
    return this.pages.read(call, { purpose: 'resume' }, (page) => render(page, 'events'));
  }

  @Operation('messages.read')
  messages(@Payload() call: Call<'messages.read'>) {
    return this.pages.read(call, { purpose: 'look_back', onlyType: 'message' }, (page) => render(page, 'messages'));
  }

  @GatewayOperation(internal.follow, 'events.read')
  follow(@Payload() { bytes, answer }: GatewayMessage) {
    const { token, requestId, fields, ...position } = unpack<FollowRequest>(bytes).header;
    return this.admission.serve(
      {
        operation: 'events.read',
        requestId,
        token,
        bytes: bytes.length,
        fields: () => fields,
        uncharged: true,
        answer,
      },
      (call) => this.streamPage(call, position),
    );
  }

  private async streamPage({ grant, request }: Call<'events.read'>, { fromGeneration, announced }: FollowPosition) {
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
        const framed = history ? await frame(page.events, history, announced) : { frames: [], announced };
        const answer: FollowAnswer = {
          page: { ...page.head, ...page.tail },
          chain,
          fromGeneration: page.firstGeneration,
          announced: framed.announced,
        };
        return new Verbatim(pack(answer, framed.frames));
      },
    );
  }
}

function render({ head, events, tail }: Page, member: 'events' | 'messages'): RawJson {
  return new RawJson([
    `${JSON.stringify(head).slice(0, -1)},"${member}":[`,
    commaSeparated(events),
    `],${JSON.stringify(tail).slice(1)}`,
  ]);
}

/** For a reader that has caught up before, each new generation is announced ahead of its first event. */
async function frame(events: RenderedEvent[], history: History, announced: number | undefined) {
  const frames: Buffer[] = [];
  for (const event of events) {
    if (announced !== undefined && event.generation > announced) {
      announced = event.generation;
      const [ended] = await history.generations(announced - 2, 1);
      const reason = ended?.generation === announced - 1 ? ended.reason : null;
      frames.push(rolledFrame(history.session.profile.life, announced, reason));
    }
    frames.push(foldedFrame(event));
  }
  return { frames, announced };
}
