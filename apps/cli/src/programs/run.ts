import { spawn, type SpawnOptions } from 'node:child_process';
import { existsSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';

interface RunOptions extends Omit<SpawnOptions, 'stdio'> {
  input?: string;
  /** Open files that the program inherits, as descriptors 3 and up. */
  inherit?: number[];
}

/** Runs a program to its end and gives its standard output. A failure carries the last of what it said. */
export function run(command: string, args: string[], { input, inherit = [], ...options }: RunOptions = {}) {
  return new Promise<string>((resolve, reject) => {
    const child = spawn(command, args, { ...options, stdio: ['pipe', 'pipe', 'pipe', ...inherit] });
    let stdout = '';
    let stderr = '';
    child.stdout?.setEncoding('utf8').on('data', (text: string) => (stdout += text));
    child.stderr?.setEncoding('utf8').on('data', (text: string) => (stderr += text));
    // A program that ends without reading its input is judged by its exit code.
    child.stdin?.on('error', () => undefined).end(input);
    child.on('error', reject).on('close', (code, signal) => {
      if (code === 0) resolve(stdout);
      else reject(new Error(`${basename(command)} ended with ${code ?? signal}: ${lastLines(stderr || stdout, 3)}`));
    });
  });
}

export function lastLines(text: string, count: number): string {
  return text.trim().split('\n').slice(-count).join('\n');
}

export function foldersOf(path = ''): string[] {
  return path.split(delimiter).filter(Boolean);
}

export function findOnPath(name: string): string | undefined {
  return foldersOf(process.env.PATH)
    .map((folder) => join(folder, name))
    .find((file) => existsSync(file));
}
