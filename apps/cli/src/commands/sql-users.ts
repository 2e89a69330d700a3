import { stringify } from 'node:querystring';
import { libpqParameters, parametersOf, SqlLogins } from '#projections';
import { count, type GlobalOptions, printResult } from '../output';
import { withDeployment } from './deployment';

export interface SqlUserOptions extends GlobalOptions {
  tenant: string;
  connections: number;
  timeout: number;
}

export async function addSqlUser(name: string, options: SqlUserOptions): Promise<void> {
  const { tenant, connections, timeout: timeoutSeconds } = options;
  const { role, url } = await withDeployment(options.dataDir, async (stores, env) => {
    const login = await stores.get(SqlLogins).add({ name, tenant, connections, timeoutSeconds });
    return { ...login, url: urlOf(env.SESSIONLOG_DATABASE_URL ?? '', login) };
  });
  printResult(options, { name, tenant, role, url }, url);
}

export async function listSqlUsers(options: GlobalOptions): Promise<void> {
  const logins = await withDeployment(options.dataDir, (stores) => stores.get(SqlLogins).list());
  const users = logins.map(({ timeoutSeconds, ...login }) => ({ ...login, timeout_seconds: timeoutSeconds }));
  const lines = users.map(
    ({ name, tenant, connections, timeout_seconds }) =>
      `${name}: tenant ${tenant}, ${count(connections, 'connection')}, ${timeout_seconds} s`,
  );
  printResult(options, { users }, lines.join('\n') || 'No SQL logins');
}

export async function removeSqlUser(name: string, options: GlobalOptions): Promise<void> {
  await withDeployment(options.dataDir, (stores) => stores.get(SqlLogins).remove(name));
  printResult(options, { removed: name }, `Removed ${name}`);
}

/** The rest of the services' URL may name their password, their keys or their search path. */
function urlOf(servicesUrl: string, login: { role: string; password: string; database: string }): string {
  const address = /^[^/]*\/\/(?:[^/?#]*@)?([^/?#]*)/.exec(servicesUrl)?.[1];
  const { host, port } = parametersOf(servicesUrl);
  const query = stringify({ ...(host && { host }), ...(port && { port }), ...libpqParameters(servicesUrl) });
  const [role, database] = [login.role, login.database].map(encodeURIComponent);
  return `postgres://${role}:${login.password}@${address}/${database}${query && `?${query}`}`;
}
