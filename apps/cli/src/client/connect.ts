import { SessionlogClient } from '#client';
import { findConnection, findUrl } from '../data-dir/connection';
import type { GlobalOptions } from '../output';

export interface ClientCommandOptions extends GlobalOptions {
  principal?: string;
}

export async function connect({ dataDir, principal }: ClientCommandOptions): Promise<SessionlogClient> {
  const url = await findUrl(dataDir);
  const token = process.env.SESSIONLOG_TOKEN?.trim();
  if (token) return new SessionlogClient({ url, token, principal });

  // The local token has every scope, so it goes to no other server.
  const local = await findConnection(dataDir);
  if (local?.url !== url) throw new Error('SESSIONLOG_URL is set, so set SESSIONLOG_TOKEN too');
  // Read afresh, because `up` replaces the token and a `tail -f` may outlive it.
  const getToken = async () => ((await findConnection(dataDir)) ?? local).token;
  return new SessionlogClient({ url, getToken, principal });
}
