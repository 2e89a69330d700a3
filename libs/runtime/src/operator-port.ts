import { once } from 'node:events';
import { createServer } from 'node:http';
import { collectDefaultMetrics } from 'prom-client';
import type { Metrics } from './metrics';

/** Metrics and health of one process, on a port that callers never see. Returns the function that closes it. */
export async function serveOperatorPort(
  host: string,
  port: number,
  { registry }: Metrics,
  check: () => Promise<void>,
): Promise<() => Promise<void>> {
  collectDefaultMetrics({ register: registry });

  async function answer(path: string | undefined): Promise<[status: number, body: string]> {
    if (path === '/metrics') return [200, await registry.metrics()];
    if (path === '/readyz') await check();
    return path === '/readyz' || path === '/healthz' ? [200, 'ok\n'] : [404, 'Try /metrics, /healthz or /readyz.\n'];
  }

  const server = createServer((request, response) => {
    void answer(request.url?.split('?')[0])
      .catch((error: unknown) => [503, `${(error as Error).message}\n`] as const)
      .then(([status, body]) => response.writeHead(status, { 'content-type': registry.contentType }).end(body));
  });
  await once(server.listen(port, host), 'listening');

  return async () => {
    server.close().closeAllConnections();
    await once(server, 'close');
  };
}
