import type { Service } from '#runtime';

const loaders = {
  ingest: async () => (await import('../../../ingest/src/index.js')).ingest,
  replay: async () => (await import('../../../replay/src/index.js')).replay,
  retention: async () => (await import('../../../retention/src/index.js')).retention,
  'session-lifecycle': async () => (await import('../../../session-lifecycle/src/index.js')).sessionLifecycle,
  gateway: async () => (await import('../../../gateway/src/index.js')).gateway,
};

export type ServiceName = keyof typeof loaders;

export const SERVICE_NAMES = Object.keys(loaders) as ServiceName[];

export function loadService(name: ServiceName): Promise<Service> {
  return loaders[name]();
}
