import type { EventFilter, PageHead } from '#contracts';
import { type ResetReason, sessionIdOf } from '#domain';
import type { Chain } from '#log';
import type { Framing, StreamPosition } from './arrival';
import { unpack } from './internal';
import { encodeReply, GATEWAY_REQUEST_ID } from './replies';

export interface FollowRequest extends StreamPosition {
  readonly token: string;
  readonly requestId: string;
  readonly fields: Record<string, unknown>;
}

export interface Rolled {
  readonly session_id: string;
  readonly generation: number;
  /** Why the generation before ended. */
  readonly reason: ResetReason | null;
}

/** Comes ahead of the JSON of the page's events. */
export interface FollowAnswer extends StreamPosition {
  readonly page: PageHead & { readonly next_cursor: string | null; readonly has_more: boolean };
  /** `rolled` is to be announced ahead of the event. */
  readonly events: readonly { readonly bytes: number; readonly cursor: string; readonly rolled?: Rolled }[];
  /** Events that the reader may have had from earlier pages, a list for each redaction. */
  readonly redacted: readonly (readonly number[])[];
  /** What the next commit will build on, and which of its events the reader wants. */
  readonly chain: Chain;
  readonly filter: EventFilter | null;
  readonly onlyGeneration: number | null;
  readonly drafts: boolean;
  readonly changes: boolean;
}

export const followFraming: Framing = (message, respond) => {
  const { token, requestId, fields, ...stream } = unpack<FollowRequest>(message).header;
  const answer = (result: unknown, shareKey: string) =>
    respond(encodeReply(GATEWAY_REQUEST_ID, result), shareKey, true);
  return [{ token, requestId, stream, bytes: message.length, fields: () => fields, answer }];
};

export function rolledTo(incarnation: string, generation: number, reason: ResetReason | null): Rolled {
  return { session_id: sessionIdOf(incarnation, generation), generation, reason };
}
