/** The server's limits that the SDK stays within. */
export const limits = {
  eventsPerRequest: 1_000,
  pageItems: 500,
} as const;
