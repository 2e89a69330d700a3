import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

/** Gives the reason why nothing can listen there, or undefined if something can. */
export function whyUnusable(port: number, host = LOOPBACK): Promise<Error | undefined> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy()).once('error', resolve);
    server.listen(port, host, () => server.close(() => resolve(undefined)));
  });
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
