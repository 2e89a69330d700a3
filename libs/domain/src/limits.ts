const KIB = 1024;
const MIB = 1024 * KIB;

export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** Every limit that a caller can meet. Limits of one mechanism, such as a cache's size, stand beside it. */
export const limits = {
  nameCodePoints: 255,
  requestBytes: 7 * MIB,
  /** Of a request that is no append, and of an append's objects and arrays outside its events' data. */
  fieldsBytes: 256 * KIB,
  /** Also of a draft's chunks. */
  eventsPerRequest: 1000,
  dataDepth: 128,
  idempotencyKeyChars: 255,
  rememberedAppends: 1000,
  tokenChars: 16 * KIB,

  pageItems: 500,
  defaultPageItems: 100,
  pageBytes: 4 * MIB,
  filterValues: 100,

  titleCodePoints: 1024,
  previewCodePoints: 200,
  eventTimeChars: 64,
  labels: 16,
  labelValueCodePoints: 1024,
  holdReasonCodePoints: 1024,
  bindingsPerSession: 16,
  bindingFieldCodePoints: 4096,

  leaseTtlSeconds: 3600,
  defaultLeaseTtlSeconds: 60,
  rememberedLeases: 8,
  leasePostponementMs: HOUR_MS,
  stopGraceSeconds: 60,
  defaultStopGraceSeconds: 5,

  /** Of its chunks' JSON. */
  draftBytes: 32 * MIB,

  blobBytes: 256 * MIB,
  /** A blob travels and is stored in parts of this size. Stored blobs depend on it. */
  blobPartBytes: MIB,
  /** What even an empty one counts for in a quota, since it takes a row and a manifest. */
  leastBlobBytes: KIB,
  blobsPerEvent: 100,
  dataBlobBytes: 64 * MIB,
  dataBlobBytesPerRequest: 256 * MIB,
  contentTypeChars: 255,
  unnamedBlobMs: DAY_MS,

  seqsPerRedaction: 1000,

  shareLinks: 32,
  defaultShareTtlSeconds: 30 * 86_400,

  feedWaitSeconds: 30,
  /** Of one tenant, in one gateway. */
  feedWaiters: 64,
  /** A page has at least one change, however large. */
  feedPageBytes: 1024 * 1024,
  /** It has a place in each shard. */
  feedCursorChars: 4096,
  consumers: 32,
  consumerTtlSeconds: 300,
  defaultConsumerTtlSeconds: 15,
  consumerErrorCodePoints: 1024,

  /** Of one message, in UTF-16 code units. */
  indexedChars: 100_000,
  /** What a query has beyond these is ignored. */
  queryChars: 2048,
  queryWords: 256,

  readTokenTtlSeconds: 86_400,
  defaultReadTokenTtlSeconds: 600,

  /** A thousand years: beyond any real policy, and within what dates and a commit's 48-bit times can hold. */
  durationDays: 365_000,
} as const;
