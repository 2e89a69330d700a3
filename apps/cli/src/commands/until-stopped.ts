import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { printProgress } from '../output';

/** Under the 30 s that Docker is told to wait, and that Kubernetes waits by default. */
const DRAIN_TIMEOUT_MS = 25_000;

/**
 * Aborts when the process is asked to end. Repeats are ignored, not taken for impatience: under `npm start`, one
 * Ctrl-C arrives twice, from the terminal and from npm.
 */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(name, () => controller.abort(new Error(`Stopped by ${name}`)));
  }
  return controller.signal;
}

export async function stopped(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}

/** A dependency that hangs must not keep the process from ending. */
export async function drain(services: { stop(): Promise<void> }): Promise<void> {
  const late = await Promise.race([services.stop(), sleep(DRAIN_TIMEOUT_MS, true, { ref: false })]);
  if (late) printProgress(`The services did not finish their work within ${DRAIN_TIMEOUT_MS / 1000} s`);
}

/** Runs a command that lasts until it is stopped. Being stopped while it starts is no failure. */
export async function runUntilStopped(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const signal = stopSignal();
  try {
    await work(signal);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    exitSoon();
  }
}

/** A connection that is still retrying would keep the process alive. */
export function exitSoon(): void {
  setTimeout(() => process.exit(), 200).unref();
}
