import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { signToken } from '#auth';
import type { Connection } from '../../apps/cli/src/data-dir/connection';
import { readKeyring } from '../../apps/cli/src/data-dir/keys';
import { layoutOf } from '../../apps/cli/src/data-dir/layout';
import { runCli, startCli, type CliOptions, type CliProcess } from './cli';
import { tempDir } from './scratch';
import { newDataDir } from './servers';

export interface Stack {
  url: string;
  dataDir: string;
  /** connection.json as it is now. */
  readonly connection: Connection;
  /** What `serve` needs to join this stack. */
  env: Record<string, string>;
  /** In the services' account. */
  natsUrl: string;
  databaseUrl: string;
  /** `scope` is `read write` unless given, as a list or with spaces or commas. */
  token(request: {
    tenant: string;
    principal: string;
    scope?: string | string[];
    ttlSeconds?: number;
  }): Promise<string>;
  /** Gives options for the NATS client's `connect`, as a caller of that name. */
  addCaller(name: string): Promise<{ servers: string[]; user: string; pass: string; inboxPrefix: string }>;
  /** All that `up` has printed. */
  output(): string;
  /** Leaves the data directory, so that another stack can start on it. */
  stop(): Promise<void>;
}

export interface PrivateStack extends Stack {
  up: CliProcess;
}

const readJson = (file: string) => JSON.parse(readFileSync(file, 'utf8'));

function stackAt(dataDir: string, logFile: string, stop: Stack['stop']): Stack {
  const connection = () => readJson(join(dataDir, 'connection.json'));
  const { env } = readJson(layoutOf(dataDir).services);
  return {
    url: connection().url,
    dataDir,
    get connection() {
      return connection();
    },
    env,
    natsUrl: env.SESSIONLOG_NATS_URL,
    databaseUrl: env.SESSIONLOG_DATABASE_URL,
    async token({ tenant, principal, scope = 'read write', ttlSeconds = 3_600 }) {
      const scopes = Array.isArray(scope) ? scope : scope.split(/[ ,]+/);
      return signToken(await readKeyring(dataDir, env), { tenant, principal, scopes, ttlSeconds });
    },
    async addCaller(name) {
      const { code, stdout, stderr } = await runCli(['callers', 'add', name, '--json'], { dataDir });
      if (code !== 0) throw new Error(stderr);
      return JSON.parse(stdout);
    },
    output: () => readFileSync(logFile, 'utf8'),
    stop,
  };
}

/** A private `up` on a free port, for tests that need other settings or that kill things. */
export async function startStack(
  options: Pick<CliOptions, 'env' | 'dataDir' | 'logFile' | 'cli'> = {},
): Promise<PrivateStack> {
  const { env, cli, dataDir = await newDataDir(), logFile = join(tempDir(), 'up.log') } = options;
  const up = startCli(['up', '--port', '0'], { env, cli, dataDir, logFile });
  await up.printed(/#token=\S+\n/);
  return Object.assign(
    stackAt(dataDir, logFile, async () => void (await up.stop())),
    { up },
  );
}

/** The one `up` of the whole run. Tests keep apart by tenant. */
export function sharedStack(): Stack {
  if (!process.env.TEST_SHARED_STACK) throw new Error('Only specs of the jest project "e2e" have a shared stack');
  const { dataDir, logFile } = JSON.parse(process.env.TEST_SHARED_STACK);
  return stackAt(dataDir, logFile, () => Promise.reject(new Error('Other tests use the shared stack: start your own')));
}
