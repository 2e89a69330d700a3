import { AdminClient } from './admin';
import { Blobs } from './blobs';
import { Caller, type ClientOptions } from './caller';
import { EventCalls, pagesOf } from './event-calls';
import { decodeChunks, encodeChunk, encodeEvents } from './event-codec';
import { type ChangeHandler, type ConsumeOptions, ConsumerWorker } from './feed/consume';
import { readFeed } from './feed/read-feed';
import { withLargeData } from './feed/with-large-data';
import { followFrames, type FollowOptions, type FrameOptions } from './follow';
import { readHistory, type History, type HistoryOptions } from './history';
import { LargeData } from './large-data';
import type { LeaseCalls } from './lease-keeper';
import type { BlobInfo, BlobSource, Download, DownloadOptions, UploadOptions } from './types/blobs';
import type {
  AppendOptions,
  AppendResult,
  CallOptions,
  Draft,
  DraftOptions,
  DraftQuery,
  DraftReceipt,
  EventOf,
  EventPage,
  Frame,
  MessagePage,
  NewEvent,
  ReadQuery,
  SessionOptions,
} from './types/events';
import type { FeedPage, FeedQuery, SearchPage, SearchQuery } from './types/feed';
import type {
  Binding,
  BindingDecision,
  EraseRequest,
  Erasure,
  Fingerprints,
  ForkRequest,
  GenerationList,
  LeaseGrant,
  LeaseList,
  NewShare,
  Paging,
  Policy,
  ReadToken,
  ReadTokenRequest,
  Redaction,
  SessionFilter,
  SessionList,
  SessionPatch,
  SessionSettings,
  SessionView,
  ShareList,
  ShareRequest,
  StopRequest,
  Preconditions,
  TokenHolder,
} from './types/sessions';
import { runWithLease, type LeasedRun, type LeaseOptions } from './with-lease';
import { BatchWriter, type WriterOptions } from './writer';

/** A filter that no event is meant to match, for a stream that is only after named frames. */
const NO_EVENTS = { type: 'sessionlog.none' };

/** The sessionlog API, over HTTP (`url`) or NATS (`nats`). It holds no connection of its own, so there is no `close`. */
export class SessionlogClient {
  readonly admin: AdminClient;
  private readonly caller: Caller;
  private readonly blobs: Blobs;
  private readonly largeData: LargeData;
  private readonly events: EventCalls;

  constructor(options: ClientOptions) {
    this.caller = new Caller(options);
    this.admin = new AdminClient(this.caller);
    this.blobs = new Blobs(this.caller);
    this.largeData = new LargeData(this.blobs);
    this.events = new EventCalls(this.caller, this.largeData);
  }

  /** Stores the events whole or not at all, and once, however often it has to ask. Data may have up to 64 MiB. */
  async append(
    ref: string,
    events: NewEvent | readonly NewEvent[],
    options: AppendOptions = {},
  ): Promise<AppendResult> {
    return this.events.send(ref, encodeEvents(events), options);
  }

  writer(ref: string, options: WriterOptions = {}): BatchWriter {
    return new BatchWriter((events, given) => this.events.send(ref, events, given), options);
  }

  /** One page of events. Without a position, of the current generation. */
  read<Raw extends boolean = false>(ref: string, query: ReadQuery<Raw> = {}): Promise<EventPage<EventOf<Raw>>> {
    return this.events.page('events', ref, query) as Promise<EventPage<EventOf<Raw>>>;
  }

  /** Every page of events up to the present end. There is always at least one. */
  pages<Raw extends boolean = false>(
    ref: string,
    query: ReadQuery<Raw> = {},
  ): AsyncGenerator<EventPage<EventOf<Raw>>, void> {
    return pagesOf((next) => this.read(ref, next), query);
  }

  /** One page of messages, from all generations. `history` is the safer way to read them. */
  messages<Raw extends boolean = false>(ref: string, query: ReadQuery<Raw> = {}): Promise<MessagePage<EventOf<Raw>>> {
    return this.events.page('messages', ref, query) as Promise<MessagePage<EventOf<Raw>>>;
  }

  /** All messages. It fails closed: whatever cannot be vouched for comes back as `availability: "unknown"`. */
  history<Raw extends boolean = false>(ref: string, options: HistoryOptions<Raw> = {}): Promise<History<EventOf<Raw>>> {
    return readHistory((query) => this.messages(ref, query), options) as Promise<History<EventOf<Raw>>>;
  }

  /** The backlog, then new events, each once and in order. It reconnects by itself, and throws on `DATA_LOSS`. */
  async *follow<Raw extends boolean = false>(
    ref: string,
    options: FollowOptions<Raw> = {},
  ): AsyncGenerator<EventOf<Raw>, void> {
    for await (const frame of followFrames(this.caller, this.largeData, ref, options)) {
      if (frame.kind === 'event') yield frame.event as EventOf<Raw>;
    }
  }

  /** `follow`, with the `caught_up`, `rolled`, `lease`, `draft`, `redacted` and `changed` frames. `caught_up` comes again after each reconnection. */
  frames<Raw extends boolean = false>(
    ref: string,
    options: FrameOptions<Raw> = {},
  ): AsyncGenerator<Frame<EventOf<Raw>>, void> {
    return followFrames(this.caller, this.largeData, ref, options) as AsyncGenerator<Frame<EventOf<Raw>>, void>;
  }

  /** Stores up to 256 MiB in the session, without creating it. Name the `id` in an event's `blobs` within a day. */
  uploadBlob(ref: string, source: BlobSource, options: UploadOptions = {}): Promise<BlobInfo> {
    return this.blobs.upload(ref, source, options);
  }

  /** A blob, or a range of it, as a stream. */
  downloadBlob(ref: string, id: string, options: DownloadOptions = {}): Promise<Download> {
    return this.blobs.download({ ...options, ref, id });
  }

  /** `downloadBlob`, into memory. */
  readBlob(ref: string, id: string, options: DownloadOptions = {}): Promise<Uint8Array> {
    return this.blobs.read({ ...options, ref, id });
  }

  /** One page of the tenant's changes. It takes the `feed` scope. `consume` is the way to follow them. */
  feed<Raw extends boolean = false>(query: FeedQuery<Raw> = {}): Promise<FeedPage<EventOf<Raw>>> {
    return readFeed(this.caller, query);
  }

  /**
   * Hands each of the tenant's changes to `handler`, in order and at least once, until `options.signal` aborts. The server
   * keeps the cursor. Of the workers that share a name one is active. A handler that throws gets the change again.
   */
  consume<Raw extends boolean = false>(
    name: string,
    handler: ChangeHandler<EventOf<Raw>>,
    options: ConsumeOptions<Raw> = {},
  ): Promise<void> {
    return new ConsumerWorker(this.caller, name, withLargeData(this.largeData, handler, options.raw), options).run();
  }

  /** Titles and messages that have all the words, newest first. `"Two words"` is a phrase, and `prefi*` a prefix. */
  search(q: string, query: SearchQuery = {}): Promise<SearchPage> {
    return this.caller.json('search', { ...query, q });
  }

  /** One page of the latest run's draft. */
  async readDraft(ref: string, { raw, ...query }: DraftQuery = {}): Promise<Draft> {
    return decodeChunks<Draft>(await this.caller.text('draft.read', { ...query, ref }), raw);
  }

  /** A token that reads the session as it is now, for a link. It is shown only here. */
  createShare(ref: string, options: ShareRequest & SessionOptions = {}): Promise<NewShare> {
    return this.caller.json('share.create', { ...options, ref });
  }

  listShares(ref: string, options: SessionOptions = {}): Promise<ShareList> {
    return this.caller.json('share.list', { ...options, ref });
  }

  async deleteShare(ref: string, id: string, options: SessionOptions = {}): Promise<void> {
    await this.caller.confirmedEmpty('share.delete', { ...options, ref, id });
  }

  createReadToken(ref: string, options: ReadTokenRequest & SessionOptions = {}): Promise<ReadToken> {
    return this.caller.json('read-token.create', { ...options, ref });
  }

  listSessions(filter: SessionFilter & SessionOptions = {}): Promise<SessionList> {
    return this.caller.json('sessions.list', { ...filter });
  }

  getSession(ref: string, options: SessionOptions = {}): Promise<SessionView> {
    return this.caller.json('session.get', { ...options, ref });
  }

  /** Creates the session, or replaces its labels and reset overrides. To change one thing, use `patchSession`. */
  putSession(ref: string, settings: SessionSettings & SessionOptions = {}): Promise<SessionView> {
    return this.caller.json('session.put', { ...settings, ref });
  }

  /** Changes what the patch names, and nothing else. Null removes. */
  patchSession(ref: string, patch: SessionPatch & SessionOptions): Promise<SessionView> {
    return this.caller.json('session.patch', { ...patch, ref });
  }

  /** Copies one generation, from its start through an event, to the new session `to`. */
  fork(ref: string, options: ForkRequest & SessionOptions): Promise<SessionView> {
    return this.caller.json('session.fork', { ...options, ref });
  }

  listGenerations(ref: string, options: Paging & SessionOptions = {}): Promise<GenerationList> {
    return this.caller.json('session.generations', { ...options, ref });
  }

  listLeases(ref: string, options: Paging & SessionOptions = {}): Promise<LeaseList> {
    return this.caller.json('session.leases', { ...options, ref });
  }

  reset(ref: string, options: { keep_bindings?: boolean } & Preconditions & SessionOptions = {}): Promise<SessionView> {
    return this.caller.confirmed('session.reset', { ...options, ref }, 'generation');
  }

  /** `forget` also drops the ledger entry, which frees the ref for a new session. `cascade` takes the descendants too. */
  erase(ref: string, options: EraseRequest & SessionOptions = {}): Promise<Erasure> {
    return this.caller.confirmed('session.erase', { ...options, ref }, 'erasure');
  }

  /** Removes the data and the blobs of these events, for good. They keep their places, and are read as `redacted`. */
  redact(ref: string, seqs: readonly number[], options: Preconditions & SessionOptions = {}): Promise<Redaction> {
    return this.caller.confirmed('session.redact', { ...options, ref, seqs }, 'redaction');
  }

  /** The token that a call would carry now. With `getToken`, that may depend on who is calling. */
  currentToken(): Promise<string> {
    return this.caller.token();
  }

  /** Whom the server takes this client's token for. */
  getTokenHolder(options: CallOptions = {}): Promise<TokenHolder> {
    return this.caller.json('token.get', { ...options });
  }

  getPolicy(options: CallOptions = {}): Promise<Policy> {
    return this.caller.json('policy.get', { ...options });
  }

  /** Runs `fn` as the session's writer: renews the lease meanwhile, aborts `run.signal` if it is lost, and releases it. */
  withLease<Result>(
    ref: string,
    options: LeaseOptions,
    fn: (run: LeasedRun) => Result | Promise<Result>,
  ): Promise<Result> {
    const { principal } = options;
    const calls: LeaseCalls = {
      acquire: () => this.acquireLease(ref, options),
      renew: (lease, signal) => this.renewLease(ref, lease, { principal, signal }),
      release: (lease, signal) => this.releaseLease(ref, lease, { principal, signal }),
      watch: (after, signal) => this.frames(ref, { ...NO_EVENTS, after, principal, signal }),
      send: (events, given) => this.events.send(ref, events, { ...given, principal }),
      sendChunks: (lease, first_index, chunks, signal) =>
        this.events.sendChunks(ref, chunks, { lease, first_index, principal, signal }),
    };
    return runWithLease(calls, options, fn);
  }

  /** Asks the current run to finish. With `epoch`, only that run is meant. */
  stop(ref: string, options: StopRequest & SessionOptions = {}): Promise<{ stopping: boolean }> {
    return this.caller.json('session.stop', { ...options, ref });
  }

  acquireLease(ref: string, options: LeaseOptions): Promise<LeaseGrant> {
    return this.caller.json('lease.acquire', { ...options, ref });
  }

  renewLease(ref: string, lease: string, options: SessionOptions = {}): Promise<LeaseGrant> {
    return this.caller.json('lease.renew', { ...options, ref, lease });
  }

  async releaseLease(ref: string, lease: string, options: SessionOptions = {}): Promise<void> {
    await this.caller.text('lease.release', { ...options, ref, lease });
  }

  /** For a lease that is kept by hand. Under `withLease`, use `run.draft`. */
  async writeDraft(ref: string, chunks: readonly unknown[], options: DraftOptions): Promise<DraftReceipt> {
    return this.events.sendChunks(ref, chunks.map(encodeChunk), options);
  }

  /** Over NATS only. */
  async putBinding(
    ref: string,
    provider: string,
    binding: Binding,
    options: { lease?: string } & SessionOptions = {},
  ): Promise<void> {
    await this.caller.json('binding.put', { ...options, ref, provider, binding });
  }

  /** Over NATS only. */
  resolveBinding(
    ref: string,
    provider: string,
    current: Fingerprints,
    options: SessionOptions = {},
  ): Promise<BindingDecision> {
    return this.caller.json('binding.resolve', { ...options, ref, provider, current });
  }

  /** Over NATS only. */
  async clearBinding(ref: string, provider: string, options: SessionOptions = {}): Promise<void> {
    await this.caller.json('binding.clear', { ...options, ref, provider });
  }
}
