import { join, resolve } from 'node:path';

export type Layout = ReturnType<typeof layoutOf>;

/** Where everything lives in a data directory. */
export function layoutOf(dataDir: string) {
  const root = resolve(dataDir);
  return {
    root,
    secrets: join(root, 'secrets.json'),
    natsStore: join(root, 'nats'),
    postgres: join(root, 'postgres'),
    /** Holds room back for the day that the disk is full. */
    ballast: join(root, 'ballast'),
    logs: join(root, 'logs'),
    /** Written afresh at each start. */
    run: join(root, 'run'),
    natsConfig: join(root, 'run', 'nats.conf'),
    callersConfig: join(root, 'run', 'callers.conf'),
    services: join(root, 'run', 'services.json'),
    serverRecord: (server: string) => join(root, 'run', `${server}.json`),
    /** Held for as long as a process runs this directory's servers. */
    ownerLock: join(root, 'run', 'owner.lock'),
    /** Held for one change to the secrets. */
    editLock: join(root, 'run', 'edit.lock'),
  };
}
