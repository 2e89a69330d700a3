/** The server's limits that the SDK stays within. */
export const limits = {
  eventsPerRequest: 1_000,
  draftBytes: 32 * 1024 * 1024,
  pageItems: 500,
} as const;
