import { signToken, type Keyring } from '#auth';
import { isSessionlogError, SessionlogClient } from '#client';
import { randomBytes } from 'node:crypto';
import { findConnection, findUrl, type Connection } from '../data-dir/connection';
import { readKeyring } from '../data-dir/keys';
import { messageOf } from '../output';

const TOKEN_TTL_SECONDS = 86_400;

/** A tenant that the demo has to itself. */
export interface Stage {
  url: string;
  tenant: string;
  dashboardUrl: string;
  admin: SessionlogClient;
  /** Known only for a local `up`. */
  nats: Connection['nats'] | undefined;
  tokenFor: (principal: string, scopes: string[]) => Promise<string>;
  clientFor: (principal: string) => Promise<SessionlogClient>;
}

async function requireKeyring(dataDir: string): Promise<Keyring> {
  try {
    return await readKeyring(dataDir);
  } catch (cause) {
    throw new Error(
      "The demo shortens its tenant's retention window, so it runs only in a new tenant, never in a given token's. " +
        `That takes the server's keyring: set --data-dir or SESSIONLOG_KEYS_FILE. ${messageOf(cause)}`,
      { cause },
    );
  }
}

export async function openStage(dataDir: string): Promise<Stage> {
  const url = await findUrl(dataDir);
  const local = await findConnection(dataDir);
  const keyring = await requireKeyring(dataDir);
  // A name of its own for each run: a fixed one might be somebody's real tenant, or hold the last run's sessions.
  const tenant = `demo-${randomBytes(5).toString('hex')}`;
  const tokenFor = (principal: string, scopes: string[]) =>
    signToken(keyring, { tenant, principal, scopes, ttlSeconds: TOKEN_TTL_SECONDS });

  const adminToken = await tokenFor('operator', ['admin']);
  const admin = new SessionlogClient({ url, token: adminToken });
  await admin.getPolicy().catch((cause: unknown) => {
    if (!isSessionlogError(cause, 'UNAUTHENTICATED')) throw cause;
    throw new Error(`${url} does not accept tokens signed with this keyring, so the demo cannot make its tenant.`, {
      cause,
    });
  });

  return {
    url,
    tenant,
    dashboardUrl: `${url}/admin/sessions#token=${adminToken}`,
    admin,
    nats: local?.url === url ? local.nats : undefined,
    tokenFor,
    clientFor: async (principal) => new SessionlogClient({ url, token: await tokenFor(principal, ['read', 'write']) }),
  };
}
