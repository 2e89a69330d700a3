import { Argument, type Command } from 'commander';
import { parseFolder, parseName, parseWholeNumber } from '../arguments';
import type { GlobalOptions } from '../output';
import type { QuotaLimit } from './quota';
import type { SqlUserOptions } from './sql-users';
import { SERVICE_NAMES, type ServiceName } from './services';

const parseQuota = (text: string): QuotaLimit =>
  text === 'none' || text === 'default' ? text : parseWholeNumber(1)(text);

/** Each command loads its code when it runs, so that none pays for the server's libraries but those that need them. */
export function addOperatorCommands(program: Command): void {
  const globals = () => program.opts<GlobalOptions>();

  program
    .command('up')
    .description('run everything on this machine, with its own NATS and Postgres')
    .option('--port <port>', 'the HTTP port; 0 picks a free one (default: 7400)', parseWholeNumber(0, 65_535))
    .action(async (options: { port?: number }) => (await import('./up.js')).up({ ...globals(), ...options }));

  program
    .command('serve')
    .description('run one service, configured by the environment')
    .addArgument(new Argument('<service>').choices(SERVICE_NAMES))
    .action(async (service: ServiceName) => (await import('./serve.js')).serve(service, globals()));

  program
    .command('token')
    .description('print an access token')
    .requiredOption('--tenant <tenant>', 'the tenant that it is for')
    .requiredOption('--principal <principal>', 'the user or agent that it is for')
    .option('--scope <scopes>', 'any of read, write, delegate, bindings, feed and admin', 'read,write')
    .option('--ttl <time>', 'how long it lasts, such as 90s, 15m, 1h or 30d', '1h')
    .action(async (options: { tenant: string; principal: string; scope: string; ttl: string }) =>
      (await import('./token.js')).token({ ...globals(), ...options }),
    );

  program
    .command('tenants')
    .description('list the tenants, with their sessions, bytes, quota and policy')
    .action(async () => (await import('./tenants.js')).tenants(globals()));
  program
    .command('quota')
    .description("show how much a tenant stores, or set its own limit in place of the deployment's")
    .argument('<tenant>', 'the tenant', parseName)
    .argument('[limit]', 'a number of bytes, "none" or "default"', parseQuota)
    .action(async (tenant: string, limit?: QuotaLimit) => (await import('./quota.js')).quota(tenant, limit, globals()));

  program
    .command('verify')
    .description('check the log against the projection in Postgres; exits with 1 if they differ')
    .action(async () => (await import('./maintenance.js')).verifyCommand(globals()));
  program
    .command('rebuild')
    .description('rebuild the projection from the log')
    .option('--force', 'without checking first, even if Postgres has commits that the log has lost')
    .action(async (options: { force?: boolean }) =>
      (await import('./maintenance.js')).rebuildCommand({ ...globals(), ...options }),
    );
  program
    .command('repair')
    .description('mend the log and Postgres from each other now; exits with 1 if something is left')
    .action(async () => (await import('./maintenance.js')).repairCommand(globals()));
  program
    .command('backup')
    .description('copy all that is needed to start again elsewhere')
    .argument('<dir>', 'a new or empty folder', parseFolder)
    .action(async (dir: string) => (await import('./backup.js')).backup(dir, globals()));
  program
    .command('restore')
    .description('fill an empty deployment from a backup')
    .argument('<dir>', 'the folder that "backup" wrote', parseFolder)
    .action(async (dir: string) => (await import('./backup.js')).restore(dir, globals()));

  const keys = program.command('keys').description('manage the keys that sign tokens and seal bindings');
  keys
    .command('create')
    .description('create the keys, unless they exist')
    .action(async () => (await import('./keys.js')).createKeys(globals()));
  keys
    .command('list')
    .description('list the keys, without their secrets')
    .action(async () => (await import('./keys.js')).listKeys(globals()));
  keys
    .command('rotate')
    .description('start using new keys; the old ones are honoured until they are retired')
    .action(async () => (await import('./keys.js')).rotateKeys(globals()));
  keys
    .command('retire <kid>')
    .description('stop honouring an old key')
    .action(async (kid: string) => (await import('./keys.js')).retire(kid, globals()));

  const sqlUsers = program.command('sql-users').description("manage the Postgres logins that read a tenant's views");
  sqlUsers
    .command('add <name>')
    .description('print the URL of a read-only login; one that exists gets a new password')
    .requiredOption('--tenant <tenant>', 'the tenant that it sees', parseName)
    .option('--connections <count>', 'how many it may have at once', parseWholeNumber(1, 100), 4)
    .option('--timeout <seconds>', 'how long a transaction may take', parseWholeNumber(1, 3600), 30)
    .action(async (name: string, options: SqlUserOptions) =>
      (await import('./sql-users.js')).addSqlUser(name, { ...globals(), ...options }),
    );
  sqlUsers
    .command('list')
    .description('list the logins, without their passwords')
    .action(async () => (await import('./sql-users.js')).listSqlUsers(globals()));
  sqlUsers
    .command('remove <name>')
    .description('remove a login, and close its connections')
    .action(async (name: string) => (await import('./sql-users.js')).removeSqlUser(name, globals()));

  const callers = program.command('callers').description('manage the NATS users of services that call a local "up"');
  callers
    .command('add <name>')
    .description('add a caller if it is new, and print its connection options')
    .action(async (name: string) => (await import('./callers.js')).addCaller(name, globals()));
  callers
    .command('remove <name>')
    .description('remove a caller, and close its connections')
    .action(async (name: string) => (await import('./callers.js')).removeCaller(name, globals()));
}
