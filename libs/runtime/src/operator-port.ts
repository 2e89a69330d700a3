import { once } from 'node:events';
import { createServer } from 'node:http';
import { collectDefaultMetrics } from 'prom-client';
import type { Readiness } from '#wire';
import type { Metrics } from './metrics';

/** Metrics and health of one process, on a port that callers never see. Returns the function that closes it. */
export async function serveOperatorPort(
  host: string,
  port: number,
  { registry }: Metrics,
  check: () => Promise<Readiness>,
): Promise<() => Promise<void>> {
  collectDefaultMetrics({ register: registry });

  async function answer({ pathname, searchParams }: URL): Promise<[status: number, body: string]> {
    if (pathname === '/metrics') return [200, await registry.metrics()];
    if (pathname === '/healthz') return [200, 'ok\n'];
    if (pathname !== '/readyz') return [404, 'Try /metrics, /healthz or /readyz.\n'];
    const { ready, problems } = await check();
    if (!ready) return [503, `${problems.join('\n')}\n`];
    // A probe that failed on every copy would also stop the erasure that frees a full log.
    if (problems.length > 0) return [searchParams.has('strict') ? 503 : 200, `degraded\n${problems.join('\n')}\n`];
    return [200, 'ok\n'];
  }

  const server = createServer((request, response) => {
    void answer(URL.parse(request.url ?? '', 'http://operator') ?? new URL('http://operator'))
      .catch((error: unknown) => [503, `${(error as Error).message}\n`] as const)
      .then(([status, body]) => response.writeHead(status, { 'content-type': registry.contentType }).end(body));
  });
  await once(server.listen(port, host), 'listening');

  return async () => {
    server.close().closeAllConnections();
    await once(server, 'close');
  };
}
