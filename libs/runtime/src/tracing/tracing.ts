import type { Host, Logger } from '#broker';
import { protocolIn } from './protocol';

/** Whether this process makes spans. If not, nothing that would make one is hooked in. */
export abstract class Tracing {
  abstract readonly on: boolean;
}

/** The SDK is loaded only if it is asked for. */
export async function startTracing(serviceName: string, host: Host, logger: Logger): Promise<Tracing> {
  const protocol = protocolIn(process.env, logger);
  if (protocol) host.onEnd(await (await import('./sdk.js')).startSdk(serviceName, protocol, logger));
  return { on: protocol !== null };
}
