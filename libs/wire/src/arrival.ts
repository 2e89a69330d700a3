import type { OperationName } from '#contracts';
import type { Refused } from '#domain';

/** How far a live stream has come. All are absent for its first page, which alone counts against the caller's rate. */
export interface StreamPosition {
  /** The first generation of the stream. */
  readonly fromGeneration?: number;
  /** The generation that the reader knows of, once it has caught up. Later ones are announced. */
  readonly announced?: number;
  /** The commit of the last redaction that the reader's events show, or that it has been told of. */
  readonly redactedThrough?: number;
}

/** The headers of W3C Trace Context, with names in lower case. */
export type TraceCarrier = Readonly<Record<string, string | string[] | undefined>>;

/** One request as it has arrived. A message may hold several. */
export interface Arrival {
  readonly requestId: unknown;
  readonly token: unknown;
  readonly bytes: number;
  /** For one of several, in place of the message's headers. */
  readonly trace?: TraceCarrier;
  /** Why it cannot be read at all. */
  readonly refusal?: Refused;
  /** For a page of a live stream. */
  readonly stream?: StreamPosition;
  /** Counts the requests that the gateway makes of one upload or download. Only 0 is audited, or counts against the rate. */
  readonly piece?: number;
  /** Costly to read, so it is called only for a caller who is known, and whose turn it is. */
  fields(): Record<string, unknown>;
  /** Sends the handler's result, or a `Failure`. If that throws, it is called again with the `Failure` for it. */
  answer(result: unknown, shareKey: string): Promise<void> | void;
}

/** Sends a reply, within the share of the link that `shareKey` names. */
export type Respond = (bytes: Buffer, shareKey: string, toGateway: boolean) => Promise<void>;

/** Takes the messages of one subject apart. */
export type Framing = (message: Buffer, respond: Respond, operation: OperationName) => Arrival[];
