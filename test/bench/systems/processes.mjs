import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const TICKS_PER_SECOND = 100;
const started = new Set();
process.on('exit', () => started.forEach((child) => child.kill()));

export const THIS_CHECKOUT = join(import.meta.dirname, '../../..');
export const builtPath = (path, checkout = THIS_CHECKOUT) => join(checkout, 'dist', path);
export const requireBuilt = (path) => createRequire(import.meta.url)(builtPath(path));

export function scratchDir() {
  const path = mkdtempSync(join(tmpdir(), 'sessionlog-bench-'));
  chmodSync(path, 0o755);
  return { path, remove: () => rmSync(path, { recursive: true, force: true }) };
}

export const startNode = (...given) => startProgram(process.execPath, ...given);

/** Starts a program, and waits for its standard output to match `ready`. With `ipc`, `ask` gets its answer to a message. */
export async function startProgram(file, args, ready, { ipc } = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^SESSIONLOG_(?!CACHE_DIR|\w+_PATH)/.test(name));
  const child = spawn(file, args, {
    env: Object.fromEntries(inherited),
    stdio: ['pipe', 'pipe', 'pipe', ...(ipc ? ['ipc'] : [])],
  });
  const exited = once(child, 'exit').finally(() => started.delete(child));
  started.add(child);

  let said = '';
  child.stderr.on('data', (text) => (said = (said + text).slice(-10_000)));
  const match = await new Promise((resolve, reject) => {
    child.stdout.on('data', (text) => ready.test((said = (said + text).slice(-10_000))) && resolve(ready.exec(said)));
    exited.then(() => reject(new Error(`${file} ${args[0]} ended early:\n${said}`)));
  });
  const ask = async (message) => (child.send(message), (await once(child, 'message'))[0]);
  return { pid: child.pid, match, ask, stop: () => (child.kill(), exited) };
}

/**
 * The CPU time and memory of a process and all its descendants, by program. Memory is the proportional set size,
 * which counts what Postgres's processes share only once. Empty where there is no /proc.
 */
export function usageOf(rootPids, { withMemory = false } = {}) {
  if (!existsSync('/proc/self/stat')) return {};
  const all = readdirSync('/proc').flatMap((pid) => {
    const [, name, rest] = (/^\d+$/.test(pid) && /\((.*)\) (.*)/.exec(readOrEmpty(`/proc/${pid}/stat`))) || [];
    const fields = rest?.split(' ').map(Number);
    return fields
      ? { pid: Number(pid), name, parent: fields[1], ticks: fields.slice(11, 15).reduce((a, b) => a + b) }
      : [];
  });
  const family = all.filter(({ pid }) => rootPids.includes(pid));
  for (const member of family)
    family.push(...all.filter((each) => each.parent === member.pid && !family.includes(each)));

  const usage = {};
  for (const { pid, name, ticks } of family) {
    const program = (usage[/^(nats|postgres|redis)/.exec(name)?.[0] ?? 'node'] ??= { cpuSeconds: 0, memoryMib: 0 });
    program.cpuSeconds += ticks / TICKS_PER_SECOND;
    if (withMemory)
      program.memoryMib += (/^Pss:\s+(\d+)/m.exec(readOrEmpty(`/proc/${pid}/smaps_rollup`))?.[1] ?? 0) / 1024;
  }
  return usage;
}

function readOrEmpty(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}
