import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Repeats a check until it neither throws nor gives false, and returns what it gave. Without `everyMs`, a long wait asks
 * less often, since many a check opens a connection.
 */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeoutMs = 45_000, everyMs }: { timeoutMs?: number; everyMs?: number } = {},
): Promise<T> {
  for (const startedAt = Date.now(); ;) {
    try {
      const result = await check();
      if (result !== false) return result;
      throw new Error(`Still false after ${timeoutMs} ms: ${check.toString()}`);
    } catch (error) {
      if (Date.now() > startedAt + timeoutMs) throw error;
    }
    await sleep(everyMs ?? Math.min(250, 50 + (Date.now() - startedAt) / 10));
  }
}
