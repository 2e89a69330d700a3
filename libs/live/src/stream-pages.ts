import type { Caller } from '#auth';
import { asBuffer, Bus } from '#broker';
import { answerIn, type FollowAnswer, type FollowRequest, internal, pack, SERVICE_TIMEOUT_MS, unpack } from '#wire';

/** A live stream as its reader has asked for it. Replay validates the fields, with the first page. */
export interface StreamRequest {
  readonly caller: Caller;
  readonly token: string;
  readonly requestId: string;
  readonly fields: Record<string, unknown>;
}

/** One stream's pages, each of which replay admits anew. */
export class StreamPages {
  private fields: Record<string, unknown>;
  private fromGeneration: number | undefined;
  private redactedThrough: number | undefined;

  constructor(
    private readonly bus: Bus,
    private readonly request: StreamRequest,
  ) {
    this.fields = request.fields;
  }

  /** `announced` is as in `StreamPosition`. */
  async next(announced: number | undefined): Promise<{ header: FollowAnswer; payload: Buffer }> {
    const { token, requestId, caller } = this.request;
    const { fields, fromGeneration, redactedThrough } = this;
    const request: FollowRequest = { token, requestId, fields, fromGeneration, announced, redactedThrough };
    const options = { timeoutMs: SERVICE_TIMEOUT_MS, tenant: caller.shareKey };
    const reply = await this.bus.request(internal.follow, pack(request, []), options);
    const answer = unpack<FollowAnswer>(answerIn(asBuffer(reply.data)));

    const { next_cursor } = answer.header.page;
    this.fromGeneration = answer.header.fromGeneration;
    this.redactedThrough = answer.header.redactedThrough;
    if (next_cursor) this.moveTo(next_cursor);
    // A reader that waits for a session is owed all of it, and must hear if some has gone before it could be read.
    else this.fields = { ...fields, from_seq: fields.from_seq ?? 1 };
    return answer;
  }

  moveTo(cursor: string): void {
    this.fields = { ...this.fields, after: cursor, from_seq: undefined };
  }
}
