import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { eventually } from '../../support';

const cwd = join(__dirname, '../../../examples/chat');

export const appFile = (path: string) => join(cwd, path);

/** Runs one of the app's programs until it serves. None of the developer's own settings reach it. */
export async function startApp(script: string, settings: Record<string, string>, timeoutMs?: number) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(SESSIONLOG_|CHAT_|NODE_ENV)/.test(name));
  const unset = { SESSIONLOG_URL: '', CHAT_MODEL: '', CHAT_BASE_URL: '', CHAT_API_KEY: '' };
  const env = { ...Object.fromEntries(inherited), ...unset, npm_config_prefer_offline: 'true', ...settings };
  const child = spawn(process.execPath, [script], { cwd, env });
  const exited = once(child, 'exit');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  const stop = async (signal: NodeJS.Signals = 'SIGTERM') => (child.kill(signal), (await exited)[0]);

  const address = () => /The chat is at (\S+),/.exec(output)?.[1];
  await eventually(() => address() !== undefined || child.exitCode !== null, { timeoutMs }).catch(() => stop());
  const url = address();
  if (!url) throw new Error(output);
  return { url, stop, output: () => output };
}
