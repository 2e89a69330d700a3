import type { Logger } from '#broker';

const PROTOCOLS = ['http/protobuf', 'http/json', 'grpc'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

/**
 * How the standard variables ask for traces to be sent, or null if they do not. They may be meant for another program
 * that shares this environment, so a value that is not supported does not stop the start.
 */
export function protocolIn(env: Readonly<Record<string, string | undefined>>, logger: Logger): Protocol | null {
  const read = (name: string) => env[`OTEL_${name}`]?.trim().toLowerCase() || undefined;
  const otlp = (name: string) => read(`EXPORTER_OTLP_TRACES_${name}`) ?? read(`EXPORTER_OTLP_${name}`);
  const exporters = (read('TRACES_EXPORTER') ?? (otlp('ENDPOINT') ? 'otlp' : 'none')).split(/\s*,\s*/);
  if (read('SDK_DISABLED') === 'true' || exporters.includes('none')) return null;

  const protocol = PROTOCOLS.find((known) => known === (otlp('PROTOCOL') ?? PROTOCOLS[0]));
  const off = (rule: string) => {
    logger.warn({}, `Traces are off: OTEL_${rule}`);
    return null;
  };
  if (!exporters.includes('otlp')) return off('TRACES_EXPORTER must be otlp');
  if (!protocol) return off(`EXPORTER_OTLP_PROTOCOL must be one of ${PROTOCOLS.join(', ')}`);
  // Without a word, the exporter would take its default in place of one that it cannot read.
  const endpoint = otlp('ENDPOINT');
  if (endpoint && protocol !== 'grpc' && !/^https?:$/.test(URL.parse(endpoint)?.protocol ?? ''))
    return off('EXPORTER_OTLP_ENDPOINT must be an http:// or https:// URL');
  return protocol;
}
