import { spawn, type ChildProcess } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { identify } from '../../apps/cli/src/data-dir/process-identity';
import { codeCache } from './code-cache';
import { eventually } from './eventually';
import { scratchRoot } from './scratch';

export const CLI = join(__dirname, '../../dist/apps/cli/src/main.js');

export interface CliOptions {
  env?: Record<string, string | undefined>;
  stdin?: string | Buffer;
  dataDir?: string;
  cwd?: string;
  /** Another release's `main.js`. */
  cli?: string;
  /** Also receives all that the process prints. */
  logFile?: string;
}

export interface CliProcess {
  child: ChildProcess;
  stdout(): string;
  stderr(): string;
  exited: Promise<{ code: number | null; stdout: string; stderr: string }>;
  /** Waits for standard output to match. Fails, with all that the process said, if it ends first. */
  printed(pattern: RegExp): Promise<RegExpExecArray>;
  stop(signal?: NodeJS.Signals): CliProcess['exited'];
}

/** A developer's own settings must not point a test at a real deployment. Those that find programs still apply. */
export function inheritedEnv() {
  const applies = (name: string) => !name.startsWith('SESSIONLOG_') || /_(CACHE_DIR|SERVER_PATH)$/.test(name);
  // Node would parse all its certificates at every start, for processes that talk only to the tests' own servers.
  const { NODE_EXTRA_CA_CERTS, ...env } = process.env;
  return Object.fromEntries(Object.entries(env).filter(([name]) => applies(name)));
}

export const startedProcessesFile = () => join(scratchRoot(), 'processes.jsonl');

/** Starts a command that goes on running, such as `serve` or `tail -f`. The global teardown ends any that is left. */
export function startCli(
  args: string[],
  { env, stdin, dataDir, cwd, logFile, cli = CLI }: CliOptions = {},
): CliProcess {
  const flags = cli === CLI ? codeCache().flags : [];
  const child = spawn(process.execPath, [...flags, cli, ...(dataDir ? ['--data-dir', dataDir] : []), ...args], {
    env: { ...inheritedEnv(), ...env },
    cwd,
  });
  const identity = identify(child.pid as number);
  if (identity) appendFileSync(startedProcessesFile(), `${JSON.stringify({ ...identity, dataDir })}\n`);

  const said = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text: string) => {
      said[stream] += text;
      if (logFile) appendFileSync(logFile, text);
    });
  }
  child.stdin.on('error', () => undefined).end(stdin);

  let ended = false;
  const exited: CliProcess['exited'] = new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (code) => {
      ended = true;
      resolve({ code, ...said });
    });
  });

  return {
    child,
    exited,
    stdout: () => said.stdout,
    stderr: () => said.stderr,
    async printed(pattern) {
      await eventually(() => ended || pattern.test(said.stdout), { timeoutMs: 300_000, everyMs: 20 });
      const match = pattern.exec(said.stdout);
      if (!match) throw new Error(`"sessionlog ${args.join(' ')}" ended early:\n${said.stdout}${said.stderr}`);
      return match;
    },
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      child.kill('SIGCONT');
      return exited;
    },
  };
}

export function runCli(args: string[], options?: CliOptions) {
  return startCli(args, options).exited;
}
