const MIB = 1024 * 1024;

/** The server's limits that the SDK stays within. */
export const limits = {
  requestBytes: 7 * MIB,
  eventsPerRequest: 1_000,
  draftBytes: 32 * MIB,
  pageItems: 500,
  blobBytes: 256 * MIB,
  blobPartBytes: MIB,
  dataBlobBytes: 64 * MIB,
  dataBlobBytesPerRequest: 256 * MIB,
  /** The server takes about 3,800, and each event's large data may be one more. */
  blobsPerRequest: 2_500,
  feedWaitSeconds: 30,
  consumerErrorCodePoints: 1_024,
} as const;
