import { execFile, spawn } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';

const pathOf = (name: string) => join(__dirname, '../programs', name);

export async function runProgram(name: string, env: Record<string, string>, ...args: string[]) {
  const { stdout } = await promisify(execFile)(process.execPath, [pathOf(name), ...args], { env });
  return JSON.parse(stdout);
}

export function startProgram(name: string, env: Record<string, string>) {
  return spawn(process.execPath, [pathOf(name)], { env, stdio: ['pipe', 'ignore', 'inherit'] });
}
