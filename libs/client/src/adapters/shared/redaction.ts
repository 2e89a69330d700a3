import { HistoryError } from './history-error';

/** What a model reads in place of a redacted message or tool result. */
export const PLACEHOLDER = '[redacted]';

const READ_ATTEMPTS = 5;

/** What was read before a redaction may hold the bytes that it removed. */
export class RedactedMeanwhile extends HistoryError {
  constructor(ref: string) {
    super(ref, 'changed', 'events were redacted while it was being read');
  }
}

/** Starts a read again if a redaction overtakes it. */
export async function retryOnRedaction<Result>(read: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof RedactedMeanwhile) || attempt === READ_ATTEMPTS) throw error;
    }
  }
}

export function needsRedacted(ref: string, seq: number): HistoryError {
  return new HistoryError(ref, 'redacted', `it needs event ${seq}, which is redacted`);
}

/** A `catch` for a caller that can do without what a redaction has taken. */
export function unlessRedacted(error: unknown): undefined {
  if (error instanceof HistoryError && error.fault === 'redacted') return undefined;
  throw error;
}
