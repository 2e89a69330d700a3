import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { identify } from '../../apps/cli/src/data-dir/process-identity';
import { CLI, inheritedEnv, startedProcessesFile } from './cli';
import { codeCache } from './code-cache';
import { newTenant, tempDir } from './scratch';
import { sharedStack } from './stack';

export const ROOT = join(__dirname, '../..');
export const DEFAULT_URL = 'http://127.0.0.1:7400';

export const blocksOf = (markdown: string) =>
  [...markdown.matchAll(/^```(\w+)\n(.*?)^```/gms)].map(([, language, code]) => ({ language, code }));

interface Setting {
  /** What `npm start` would have left in `.sessionlog`. */
  dataDir?: string;
  /** The page's texts, such as a URL, and what stands for them here. */
  replace: Record<string, string>;
  env?: Record<string, string>;
}

/**
 * Follows a page as its reader would, in a folder that stands for the clone. A `js` block is saved under the name in its first
 * line. The `sh` blocks are the steps, which share their variables. A `text` block after one is part of what it must print.
 */
export function follow(page: string, { dataDir, replace, env }: Setting) {
  const cwd = tempDir();
  if (dataDir) symlinkSync(dataDir, join(cwd, '.sessionlog'));
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/sessionlog'));
  writeFileSync(join(cwd, 'variables'), '');

  const written = readFileSync(join(ROOT, page), 'utf8');
  const blocks = blocksOf(Object.entries(replace).reduce((text, [from, to]) => text.replaceAll(from, to), written));
  for (const { code } of blocks.filter(({ language }) => language === 'js'))
    writeFileSync(join(cwd, /^\/\/ (\S+)\n/.exec(code)[1]), code);
  const steps = blocks.flatMap(({ language, code }, index) => {
    const after = blocks[index + 1];
    return language === 'sh' ? { code, prints: after?.language === 'text' ? after.code : '' } : [];
  });

  const prelude = `set -aeo pipefail; source variables
    npx() { shift; node ${codeCache().flags.join(' ')} "${CLI}" "$@"; }
    curl() { command curl --fail --show-error "$@" && echo; }`;

  function start(code: string) {
    const script = `${prelude}\n${code}\nexport -p > variables`;
    const shell = spawn('bash', ['-c', script], {
      cwd,
      env: { ...inheritedEnv(), ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: true,
    });
    const identity = identify(shell.pid);
    if (identity) appendFileSync(startedProcessesFile(), `${JSON.stringify(identity)}\n`);
    const said = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr']) shell[stream].on('data', (text) => (said[stream] += text));
    const closed = once(shell, 'close');
    const terminal = {
      output: () => said.stdout,
      async finished() {
        const [exitCode] = await closed;
        if (exitCode !== 0) throw new Error(`${code}\nended with ${exitCode}:\n${said.stdout}${said.stderr}`);
        return said.stdout;
      },
      /** Like Ctrl-C, it reaches the whole process group. */
      async interrupt() {
        if (shell.exitCode === null && shell.signalCode === null) process.kill(-shell.pid, 'SIGINT');
        await closed;
      },
      again: () => start(code),
    };
    terminals.push(terminal);
    return terminal;
  }

  return {
    cwd,
    /** Runs the next step to its end, and gives what it printed. */
    async next() {
      const { code, prints } = steps.shift();
      const output = await start(code).finished();
      expect(output).toContain(prints);
      return output;
    },
    /** Starts the next step in a terminal of its own. */
    startNext: () => start(steps.shift().code),
    /** Runs a command that the page gives in its prose, or one that checks what it says. */
    run: (code: string) => start(code).finished(),
    stepsLeft: () => steps.map(({ code }) => code),
  };
}

/** Follows a page on the shared deployment, where a new tenant stands for `local`. */
export async function followInNewTenant(page: string) {
  const { url, dataDir, token } = sharedStack();
  const tenant = newTenant();
  const env = { SESSIONLOG_TOKEN: await token({ tenant, principal: 'me', scope: 'read write delegate admin' }) };
  const replace = { [DEFAULT_URL]: url, '--tenant local': `--tenant ${tenant}` };
  return { ...follow(page, { dataDir, replace, env }), tenant, url, token: env.SESSIONLOG_TOKEN };
}

const terminals: { interrupt(): Promise<void> }[] = [];

export async function closeTerminals(): Promise<void> {
  await Promise.all(terminals.splice(0).map((terminal) => terminal.interrupt()));
}
