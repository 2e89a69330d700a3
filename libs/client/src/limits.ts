/** The server's limits on one append. */
export const MAX_APPEND_BYTES = 7 * 1024 * 1024;
export const MAX_APPEND_EVENTS = 1_000;
export const MAX_DATA_DEPTH = 128;
