import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, open, readFile, rename, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { readJsonFile, writeJsonFile } from '../data-dir/json-file';
import type { Layout } from '../data-dir/layout';
import { claimant, claimFor, type Claim } from '../data-dir/lock';
import { identify, isRunning, type ProcessIdentity } from '../data-dir/process-identity';
import { messageOf, printProgress } from '../output';
import { lastLines } from '../programs/run';
import { freePort } from './ports';

type ServerName = 'nats' | 'postgres';

export interface ServerSpec {
  name: ServerName;
  /**
   * Must detach it: Ctrl-C reaches a whole process group, and the servers have to outlast the services' drain.
   * `formerPid` is that of the last one, which no longer runs here.
   */
  launch(port: number, logFd: number, formerPid?: number): ChildProcess;
  isReady(port: number, pid: number): Promise<boolean>;
}

const FIRST_START_ATTEMPTS = 6;
const MAX_RESTART_DELAY_MS = 5_000;
const STOP_TIMEOUT_MS = 20_000;
const ROTATE_LOG_BYTES = 8 * 2 ** 20;

/** The port and process of the server that was last started in this directory; the process only if it still runs. */
export async function findServer(layout: Layout, name: ServerName) {
  const record = await readJsonFile<Claim & { port: number }>(layout.serverRecord(name));
  return { port: record?.port, lastPid: record?.process?.pid, process: await claimant(record, layout.root) };
}

export async function stopLeftover(layout: Layout, name: ServerName): Promise<void> {
  const leftover = (await findServer(layout, name)).process;
  if (!leftover) return;
  printProgress(`Stopping the ${name} server (pid ${leftover.pid}) that an earlier run left behind`);
  await terminate(leftover);
}

/** Both servers take SIGINT for a prompt, clean shutdown. SIGCONT lets a suspended one act on it. */
async function terminate(target: ProcessIdentity): Promise<void> {
  const send = (signal: NodeJS.Signals) => {
    try {
      process.kill(target.pid, signal);
    } catch (error) {
      if (isRunning(target)) throw error;
    }
  };
  send('SIGINT');
  send('SIGCONT');
  const deadline = Date.now() + STOP_TIMEOUT_MS;
  while (isRunning(target)) {
    if (Date.now() > deadline) send('SIGKILL');
    await sleep(20);
  }
}

/** Keeps one server running on one port. */
export class SupervisedServer {
  port = 0;
  /** Changes only once a replacement is ready. */
  pid = 0;
  private identity?: ProcessIdentity;
  private exited: Promise<unknown> = Promise.resolve();
  private supervision?: Promise<void>;
  private readonly stopping = new AbortController();
  private readonly logFile: string;

  constructor(
    private readonly layout: Layout,
    private readonly spec: ServerSpec,
  ) {
    this.logFile = join(layout.logs, `${spec.name}.log`);
  }

  /** Takes the port of the last run if it is free, so that callers' settings stay right. */
  async start(signal?: AbortSignal): Promise<void> {
    const { port: lastPort } = await findServer(this.layout, this.spec.name);
    for (let attempt = 1; ; attempt++) {
      this.port = await freePort(lastPort);
      try {
        await this.launch(signal);
        break;
      } catch (error) {
        await this.terminate();
        // Another process may have won the port, or a killed Postgres's backends may not have ended yet.
        if (signal?.aborted || attempt === FIRST_START_ATTEMPTS) throw error;
        await sleep(attempt * 200);
      }
    }
    this.supervision = this.supervise(this.stopping.signal);
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.supervision;
    await this.terminate();
  }

  /** Ends the process, which the supervision replaces. */
  restart(): Promise<void> {
    return this.terminate();
  }

  private async supervise(signal: AbortSignal): Promise<void> {
    const stopped = once(signal, 'abort');
    let delayMs = 50;
    while (!signal.aborted) {
      const since = Date.now();
      await Promise.race([this.exited, stopped]);
      if (signal.aborted) return;
      delayMs = Date.now() - since > 500 ? 50 : Math.min(delayMs * 2, MAX_RESTART_DELAY_MS);
      printProgress(`The ${this.spec.name} server has ended; restarting it on port ${this.port}`);
      try {
        await sleep(delayMs, undefined, { signal });
        await this.launch(signal);
      } catch (error) {
        if (!signal.aborted) printProgress(messageOf(error));
        await this.terminate();
      }
    }
  }

  private async launch(signal?: AbortSignal): Promise<void> {
    const { lastPid } = await findServer(this.layout, this.spec.name);
    const log = await this.openLog();
    let child;
    try {
      child = this.spec.launch(this.port, log.fd, lastPid);
      this.exited = once(child, 'exit').catch(() => undefined);
      await once(child, 'spawn');
    } finally {
      await log.close();
    }
    const pid = child.pid as number;
    this.identity = identify(pid);
    const claim = await claimFor(pid, this.layout.root);
    await writeJsonFile(this.layout.serverRecord(this.spec.name), { port: this.port, ...claim });

    // No deadline: recovering a large store takes as long as it takes.
    while (!(await this.spec.isReady(this.port, pid))) {
      if (child.exitCode !== null || child.signalCode !== null) {
        const said = lastLines(await readFile(this.logFile, 'utf8'), 5);
        throw new Error(`The ${this.spec.name} server did not start. ${this.logFile} ends:\n${said}`);
      }
      await sleep(20, undefined, { signal });
    }
    this.pid = pid;
  }

  private async terminate(): Promise<void> {
    if (this.identity && isRunning(this.identity)) await terminate(this.identity);
  }

  /** A file, not a pipe, so that a server whose `up` was killed can still write and shut down cleanly. */
  private async openLog() {
    await mkdir(this.layout.logs, { recursive: true });
    const size = (await stat(this.logFile).catch(() => undefined))?.size ?? 0;
    if (size > ROTATE_LOG_BYTES) await rename(this.logFile, `${this.logFile}.1`);
    return open(this.logFile, 'a', 0o600);
  }
}
