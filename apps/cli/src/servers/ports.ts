import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';
import type { Settings } from '#runtime';

export const LOOPBACK = '127.0.0.1';

/** Gives the reason why nothing can listen there, or undefined if something can. */
function whyUnusable(port: number, host = LOOPBACK): Promise<Error | undefined> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy()).once('error', resolve);
    server.listen(port, host, () => server.close(() => resolve(undefined)));
  });
}

/** `portSetting` is how the user chooses the gateway's port, or null if no gateway is to run. */
export async function checkPorts({ host, port, metricsPort }: Settings, portSetting: string | null): Promise<void> {
  for (const [wanted, setting] of [
    [port, portSetting],
    [metricsPort, 'SESSIONLOG_METRICS_PORT'],
  ] as const) {
    const cause = wanted !== null && setting !== null && (await whyUnusable(wanted, host));
    if (cause)
      throw new Error(`Cannot use port ${wanted} (${cause.message}). Choose another with ${setting}.`, { cause });
  }
}

/**
 * Picks below the range that systems give to outgoing connections: one of those could otherwise take the port while
 * its server is being restarted.
 */
export async function freePort(preferred?: number): Promise<number> {
  let failure;
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = attempt === 0 && preferred ? preferred : randomInt(20_000, 32_768);
    failure = await whyUnusable(port);
    if (!failure) return port;
  }
  throw new Error(`Found no free port on ${LOOPBACK}: ${failure?.message}`, { cause: failure });
}
