import { randomUUID } from 'node:crypto';
import { link, mkdir, readdir, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../output';
import { FORMAT, readJsonFile, writeJsonFile } from './json-file';
import { identify, isRunning, type ProcessIdentity } from './process-identity';

/** A process that works on one folder. A copy of the folder carries the claim along, but is not bound by it. */
export interface Claim {
  process?: ProcessIdentity;
  folder?: string;
}

export async function claimFor(pid: number, folder: string): Promise<Claim> {
  return { process: identify(pid), folder: await folderId(folder) };
}

export async function claimant(claim: Claim | undefined, folder: string): Promise<ProcessIdentity | undefined> {
  return claim?.process && isRunning(claim.process) && claim.folder === (await folderId(folder))
    ? claim.process
    : undefined;
}

async function folderId(folder: string): Promise<string> {
  const { dev, ino } = await stat(folder, { bigint: true });
  return `${dev}:${ino}`;
}

const turnsIn = async (folder: string) => (await readdir(folder)).filter((name) => /^\d+$/.test(name)).map(Number);
const lastTurn = async (folder: string) => Math.max(0, ...(await turnsIn(folder)));

async function holderOf(folder: string, turn: number): Promise<number | undefined> {
  // A claim that cannot be read was cut short by a power failure, which its process did not survive either.
  const claim = await readJsonFile<Claim>(join(folder, String(turn))).catch(() => undefined);
  return (await claimant(claim, folder))?.pid;
}

export async function lockHolder(folder: string): Promise<number | undefined> {
  return holderOf(folder, await lastTurn(folder).catch(() => 0));
}

export type Lock = { release(): Promise<void> };

/**
 * Node has no `flock`, and deleting a dead holder's lock file races with others who do the same. So the lock is a
 * folder of numbered claims, of which the highest counts, and taking it is the atomic creation of the next number.
 */
export async function tryLock(folder: string): Promise<Lock | { heldBy: number }> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  for (;;) {
    const last = await lastTurn(folder);
    const heldBy = await holderOf(folder, last);
    if (heldBy) return { heldBy };

    const file = join(folder, String(last + 1));
    const created = await createClaim(file, await claimFor(process.pid, folder));
    if (!created || (await lastTurn(folder)) !== last + 1) continue;

    for (const turn of await turnsIn(folder)) if (turn <= last) await rm(join(folder, String(turn)), { force: true });
    return { release: () => writeJsonFile(file, {}).catch(() => undefined) };
  }
}

async function createClaim(file: string, claim: Claim): Promise<boolean> {
  const draft = `${file}.${randomUUID()}.tmp`;
  await writeFile(draft, JSON.stringify({ format: FORMAT, ...claim }));
  try {
    await link(draft, file);
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  } finally {
    await rm(draft);
  }
}

/** Waits its turn. */
export async function withLock<T>(folder: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  let lock;
  while ('heldBy' in (lock = await tryLock(folder))) await sleep(50, undefined, { signal });
  try {
    return await work();
  } finally {
    await lock.release();
  }
}
