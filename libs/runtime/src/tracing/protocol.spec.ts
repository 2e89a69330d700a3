import { protocolIn } from './protocol';

const ENDPOINT = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://collector.example' };

it.each([
  [{}, null],
  [{ OTEL_SERVICE_NAME: 'app', OTEL_EXPORTER_OTLP_ENDPOINT: ' ' }, null],
  [{ OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: 'http://collector.example' }, null],
  [{ ...ENDPOINT, OTEL_SDK_DISABLED: 'TRUE' }, null],
  [{ ...ENDPOINT, OTEL_TRACES_EXPORTER: 'none' }, null],
  [{ ...ENDPOINT, OTEL_SDK_DISABLED: 'false' }, 'http/protobuf'],
  [{ OTEL_TRACES_EXPORTER: 'console, otlp' }, 'http/protobuf'],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'http://collector.example', OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, 'grpc'],
  [{ ...ENDPOINT, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc', OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'http/json' }, 'http/json'],
])('%j asks for the protocol %s', (env, protocol) => {
  const warn = jest.fn();
  expect(protocolIn(env, { warn } as never)).toBe(protocol);
  expect(warn).not.toHaveBeenCalled();
});

it.each([
  ['OTEL_TRACES_EXPORTER', 'zipkin'],
  ['OTEL_EXPORTER_OTLP_PROTOCOL', 'thrift'],
  ['OTEL_EXPORTER_OTLP_ENDPOINT', 'collector:4318'],
])('%s=%s leaves traces off, and is named', (name, value) => {
  const warn = jest.fn();
  expect(protocolIn({ ...ENDPOINT, [name]: value }, { warn } as never)).toBeNull();
  expect(warn.mock.calls).toEqual([[{}, expect.stringContaining(`${name} must be`)]]);
});
