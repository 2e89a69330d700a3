import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

/** Process ids are reused, so an id alone never justifies a signal or a refusal: the start time must match too. */
export interface ProcessIdentity {
  pid: number;
  started: string;
}

/** Gives undefined for a process that has ended, even if nobody has collected its exit status. */
export function identify(pid: number): ProcessIdentity | undefined {
  try {
    const [state, started] = existsSync('/proc/self/stat') ? askProc(pid) : askPs(pid);
    return state.startsWith('Z') ? undefined : { pid, started };
  } catch {
    return undefined;
  }
}

export function isRunning({ pid, started }: ProcessIdentity): boolean {
  return identify(pid)?.started === started;
}

function askProc(pid: number): [state: string, started: string] {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const bootFile = '/proc/sys/kernel/random/boot_id';
  const boot = existsSync(bootFile) ? readFileSync(bootFile, 'utf8').trim() : '';
  return [fields[0] ?? '', `${boot}+${fields[19]}`];
}

function askPs(pid: number): [state: string, started: string] {
  const env = { PATH: '/bin:/usr/bin', LC_ALL: 'C', TZ: 'UTC' };
  const line = execFileSync('ps', ['-o', 'stat=', '-o', 'lstart=', '-p', String(pid)], { encoding: 'utf8', env });
  const [state = '', ...started] = line.trim().split(/\s+/);
  return [state, started.join(' ')];
}
