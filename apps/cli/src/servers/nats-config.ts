import type { Secrets } from '../data-dir/secrets';
import { LOOPBACK } from './ports';

export const SERVICES_USER = 'sessionlog';

/** A dot or a wildcard in a name would let one caller's inbox cover another's. */
export const CALLER_NAME = /^[a-z0-9][a-z0-9_-]{0,63}$/;

const inboxPrefixOf = (user: string) => `_INBOX_${user}`;

/** What a NATS client needs to connect as this caller. */
export function callerOptions({ user, pass }: Secrets['natsCallers'][number], port: number | undefined) {
  return { servers: port ? [`nats://${LOOPBACK}:${port}`] : [], user, pass, inboxPrefix: inboxPrefixOf(user) };
}

/**
 * The store's path is relative to the server's working folder, so that no path needs quoting. Left to itself, NATS
 * takes a share of the space that is free at its start for its limit, and counts what it has stored against that.
 */
export function natsConfig(secrets: Secrets, diskBytes: number, syncInterval?: string): string {
  return `# Written by "sessionlog up" at each start.
max_payload: 8MB
max_pending: 128MB
ping_interval: "5s"
ping_max: 2

jetstream {
  store_dir: "."
  max_file_store: ${diskBytes}
  ${syncInterval ? `sync_interval: "${syncInterval}"` : ''}
}

accounts {
  SERVICES {
    jetstream: enabled
    users: [{ user: "${SERVICES_USER}", password: "${secrets.natsServices}" }]
    exports: [{ service: "sessionlog.v1.>", accounts: [CALLERS] }]
  }
  CALLERS {
    imports: [{ service: { account: SERVICES, subject: "sessionlog.v1.>" } }]
    include "callers.conf"
  }
}
`;
}

export function callersConfig({ natsCallers }: Secrets): string {
  const users = natsCallers.map(
    ({ user, pass }) => `  {
    user: "${user}"
    password: "${pass}"
    permissions: { publish: "sessionlog.v1.>", subscribe: "${inboxPrefixOf(user)}.>" }
  }`,
  );
  return `# Written by "sessionlog up" and "sessionlog callers".\nusers: [\n${users.join('\n')}\n]\n`;
}
