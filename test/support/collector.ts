import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createHttp2Server } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

const attributesOf = (list) => Object.fromEntries(list.map(({ key, value }) => [key, Object.values(value)[0]]));

/** Takes OTLP exports on loopback. `spans` has those that came as JSON. */
export async function startCollector(protocol = 'http/json') {
  const exports: { path: string; headers: object; body: Buffer }[] = [];
  const take = async (request, response) => {
    exports.push({ path: request.url, headers: request.headers, body: await buffer(request) });
    if (protocol !== 'grpc') return response.end();
    response.writeHead(200, { 'content-type': 'application/grpc' }).addTrailers({ 'grpc-status': '0' });
    response.end(Buffer.alloc(5));
  };
  const server = protocol === 'grpc' ? createHttp2Server(take) : createServer(take);
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return {
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
    },
    exports,
    spans: () =>
      exports
        .flatMap(({ body }) => JSON.parse(body.toString()).resourceSpans)
        .flatMap(({ resource, scopeSpans }) =>
          scopeSpans
            .flatMap(({ spans }) => spans)
            .map((span) => ({ ...span, attributes: attributesOf([...resource.attributes, ...span.attributes]) })),
        ),
    stop: () => void server.close(),
  };
}
