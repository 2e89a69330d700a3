import { execFileSync, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, closeSync, openSync, readFileSync } from 'node:fs';
import { identify } from '../../../apps/cli/src/data-dir/process-identity';
import { eventually } from '../../support';
import { startedProcessesFile } from '../../support/cli';

export interface MemberSpec {
  name: string;
  /** `nats`, `postgres`, or the service's name. Copies share it. */
  role: string;
  /** A server's data. */
  store?: string;
  logFile: string;
  launch(logFd: number): ChildProcess;
  isReady(pid: number): Promise<boolean>;
}

/** One process of a deployment. Nothing restarts it but the test. */
export class Member {
  readonly name: string;
  readonly role: string;
  readonly store?: string;
  private child?: ChildProcess;
  private exited: Promise<unknown> = Promise.resolve();
  private paused: number[] = [];

  constructor(private readonly spec: MemberSpec) {
    ({ name: this.name, role: this.role, store: this.store } = spec);
  }

  get pid(): number | undefined {
    return this.child?.pid;
  }

  get running(): boolean {
    return this.child?.exitCode === null && this.child.signalCode === null;
  }

  output(): string {
    return readFileSync(this.spec.logFile, 'utf8');
  }

  launch(): void {
    const logFd = openSync(this.spec.logFile, 'a');
    this.child = this.spec.launch(logFd);
    closeSync(logFd);
    this.exited = once(this.child, 'exit');
    const identity = identify(this.child.pid);
    if (identity) appendFileSync(startedProcessesFile(), `${JSON.stringify(identity)}\n`);
  }

  async ready(): Promise<void> {
    await eventually(async () => !this.running || (await this.spec.isReady(this.child.pid)), { timeoutMs: 180_000 });
    if (!this.running) throw new Error(`${this.name} ended by itself:\n${this.output().slice(-2000)}`);
  }

  start(): Promise<void> {
    this.launch();
    return this.ready();
  }

  /** Postgres is a process for each connection. Its parent is stopped first, so that it forks none meanwhile. */
  pause(): void {
    if (!this.running) return;
    this.child.kill('SIGSTOP');
    this.paused = [this.child.pid, ...(this.role === 'postgres' ? childrenOf(this.child.pid) : [])];
    signal(this.paused, 'SIGSTOP');
  }

  resume(): void {
    signal(this.paused.splice(0), 'SIGCONT');
  }

  async kill(): Promise<void> {
    this.pause();
    const pids = this.paused.splice(0);
    signal(pids, 'SIGKILL');
    await this.exited;
    await eventually(() => !pids.some(identify));
  }

  /** Has a NATS node go into lame-duck mode, and waits for its end. */
  async retire(): Promise<void> {
    this.child.kill('SIGUSR2');
    await this.exited;
  }

  /** Gives the exit code. Postgres would take SIGTERM to mean "once every client has left". */
  async stop(): Promise<number | null> {
    this.resume();
    this.child?.kill(this.role === 'postgres' ? 'SIGINT' : 'SIGTERM');
    await this.exited;
    return this.child?.exitCode ?? null;
  }
}

function childrenOf(parent: number): number[] {
  const table = execFileSync('ps', ['-A', '-o', 'pid=', '-o', 'ppid='], { encoding: 'utf8' });
  const rows = table.split('\n').map((line) => line.trim().split(/\s+/).map(Number));
  return rows.filter(([, ppid]) => ppid === parent).map(([pid]) => pid);
}

function signal(pids: number[], name: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, name);
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
  }
}
